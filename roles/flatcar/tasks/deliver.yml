---
- name: Find the machine's files
  delegate_to: localhost
  become: false
  block:
    - name: List the folders that apply to it
      ansible.builtin.find:
        paths: ["{{ item }}"]
        recurse: true
        follow: true
        file_type: any
      loop: "{{ flatcar_layers }}"
      register: flatcar_listings

    - name: Lay them over each other
      ansible.builtin.set_fact:
        flatcar_files: "{{ flatcar_layered_files }}"

    - name: Require credentials for the kubelet
      ansible.builtin.assert:
        that: "'pki/ca.crt' in flatcar_files and flatcar_files | list | intersect(['kubelet.conf', 'bootstrap-kubelet.conf']) | length > 0"
        fail_msg: >-
          {{ inventory_hostname }} needs pki/ca.crt, and kubelet.conf or bootstrap-kubelet.conf. Put them in all/ or
          hosts/{{ inventory_hostname }}/ under {{ flatcar_cluster_dir }}.
        quiet: true

    - name: Require etcd's data to be on /persist
      ansible.builtin.assert:
        that: item.path is match('(/var/lib/etcd|/persist)(/|$)')
        fail_msg: >-
          {{ item.file }} keeps etcd's data {{ 'in ' ~ item.path if item.path else 'inside the pod' }}, which a live
          machine loses when it reboots. Put its --data-dir on a hostPath volume at /var/lib/etcd.
        quiet: true
      loop: "{{ flatcar_etcd_places if flatcar_is_live else [] }}"
      loop_control:
        label: "{{ item.file }}"

- name: Wait for the machine to boot
  ansible.builtin.wait_for_connection:
    timeout: "{{ flatcar_boot_timeout }}"
    sleep: 5

- name: Set the machine up
  become: true
  # A dry run does not wait, and the machine may not be there yet.
  ignore_unreachable: "{{ ansible_check_mode }}"
  block:
    - name: Check the machine
      ansible.builtin.script:
        cmd: check-machine.sh {{ inventory_hostname | quote }}
      changed_when: false

    - name: Create the folders
      ansible.builtin.file:
        path: /etc/kubernetes/{{ item }}
        state: directory
        mode: "0755"
      loop: "{{ (flatcar_files | map('dirname') | select | list + ['manifests']) | unique | sort }}"

    # A static pod starts as soon as its manifest is there, so its keys go first.
    - name: Deliver the files
      ansible.builtin.copy:
        src: "{{ flatcar_files[item] }}"
        dest: /etc/kubernetes/{{ item }}
        mode: "0600"
      loop: "{{ flatcar_other_files + flatcar_static_pods }}"
      diff: false
      register: flatcar_delivery

    # The stamp is written after the restart, so a run that is cut off between the two restarts it next time.
    - name: Compare the credentials with those that the kubelet started with
      ansible.builtin.copy: &stamp
        dest: /etc/kubernetes/.kubelet-started-with
        content: >-
          {{ flatcar_delivery.results | selectattr('item', 'in', flatcar_other_files)
             | map(attribute='checksum', default='') | join | hash('sha256') }}
        mode: "0600"
      check_mode: true
      diff: false
      register: flatcar_stamp

    - name: Start the kubelet, afresh if they differ
      ansible.builtin.systemd_service:
        name: kubelet.service
        state: "{{ 'restarted' if flatcar_stamp is changed else 'started' }}"

    - name: Record what it started with
      ansible.builtin.copy: *stamp
      diff: false
