---
- name: Read root's authorized keys
  ansible.builtin.slurp:
    src: /root/.ssh/authorized_keys
  register: proxmox_joiner_keys

# A join replaces this host's /etc/pve, keys included, with the cluster's.
- name: Carry those keys over to the cluster
  ansible.posix.authorized_key:
    user: root
    key: "{{ proxmox_joiner_keys.content | b64decode }}"
    follow: true
    manage_dir: false
  delegate_to: "{{ proxmox_master }}"
  when: proxmox_joiner_keys.content | b64decode is search('(?m)^[a-z]')

- name: Carry its storage definitions over too
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
  vars:
    step: storage.carry_storage_over_to_the_cluster
    step_host: "{{ proxmox_master }}"
    step_settings: {joiners: "{{ proxmox_joiner_storage }}"}

- name: Join by password
  when: proxmox_cluster_master_root_password | default('', true) | string != ''
  block:
    - name: Read the master's certificate fingerprint
      ansible.builtin.command: "{{ proxmox_get }} /cluster/config/join {{ proxmox_as_json }}"
      delegate_to: "{{ proxmox_master }}"
      register: proxmox_join_information
      changed_when: false

    - name: Run pvecm add, with the password on its input
      ansible.builtin.command:
        argv: "{{ proxmox_pvecm + ['add', proxmox_master_node.ip, '--fingerprint', fingerprint] + proxmox_link_options }}"
        stdin: "{{ proxmox_cluster_master_root_password }}"
      vars:
        fingerprint: >-
          {{ ((proxmox_join_information.stdout | from_json).nodelist
              | selectattr('name', 'eq', proxmox_master_node.name) | first).pve_fp }}
      register: proxmox_password_join
      changed_when: true
      failed_when: false
      no_log: true

- name: Join by SSH trust
  when: proxmox_cluster_master_root_password | default('', true) | string == ''
  block:
    - name: Give root a key pair, as pvecm would
      ansible.builtin.command:
        argv: [ssh-keygen, -q, -t, rsa, -N, "", -f, /root/.ssh/id_rsa]
        creates: /root/.ssh/id_rsa

    - name: Read its public half
      ansible.builtin.slurp:
        src: /root/.ssh/id_rsa.pub
      register: proxmox_joiner_identity

    - name: Authorize it on the master
      ansible.posix.authorized_key:
        user: root
        key: "{{ proxmox_joiner_identity.content | b64decode }}"
        follow: true
        manage_dir: false
      delegate_to: "{{ proxmox_master }}"

    - name: Read the master's host key
      ansible.builtin.slurp:
        src: /etc/ssh/ssh_host_ed25519_key.pub
      delegate_to: "{{ proxmox_master }}"
      register: proxmox_master_host_key

    - name: Trust that host key
      ansible.builtin.known_hosts:
        path: /root/.ssh/known_hosts
        name: "{{ proxmox_master_node.ip }}"
        key: "{{ proxmox_master_node.ip }} {{ (proxmox_master_host_key.content | b64decode).split()[:2] | join(' ') }}"

    - name: Run pvecm add over SSH
      ansible.builtin.command:
        argv: "{{ proxmox_pvecm + ['add', proxmox_master_node.ip, '--use_ssh', '1'] + proxmox_link_options }}"
      register: proxmox_ssh_join
      changed_when: true
      failed_when: false

- name: Verify the join
  ansible.builtin.include_tasks: verify.yml
  vars:
    proxmox_attempt: "{{ proxmox_ssh_join if proxmox_password_join is skipped else proxmox_password_join }}"
    proxmox_attempted: add
