---
# This comes first, or a fresh checkout would be given new secrets.
- name: Check the backup, and unpack what this checkout lacks
  rplay.talos.unpack:
    talconfig: "{{ noble_talos_talconfig }}"
    output_dir: "{{ noble_talos_output_dir }}"
    backup: >-
      {{ [playbook_dir | dirname, noble_talos_restore_from | expanduser] | path_join if noble_talos_restore_from
         else noble_talos_snapshot_dir ~ '/' }}
    site: "{{ playbook_dir | dirname }}"
    allow_any_kubernetes_version: "{{ noble_talos_allow_any_kubernetes_version }}"
  register: talos_unpacked

- name: End a dry run that lacks the files to reach the nodes with
  when: ansible_check_mode and talos_unpacked.lacks_talos_files
  block:
    - name: Say what would be unpacked
      ansible.builtin.debug:
        msg: The nodes cannot be asked before a real run has unpacked {{ talos_unpacked.unpacked | join(', ') }}.

    - name: End the dry run
      ansible.builtin.meta: end_host

- name: Generate the machine configs
  ansible.builtin.import_role:
    name: talos_bootstrap

- name: Find the addresses of control planes that are Proxmox VMs
  ansible.builtin.include_role:
    name: proxmox_vms
    tasks_from: addresses
  vars:
    lost: "{{ [noble_talos_lost] | flatten | join(',') | split(',') | map('trim') | list }}"
    noble_talos_nodes: >-
      {{ talos_cluster.nodes | selectattr('role', 'eq', 'controlplane')
         | rejectattr('hostname', 'in', lost) | rejectattr('address', 'in', lost) | map(attribute='address') | list }}
  when:
    - groups.proxmox_hosts | default([]) | length > 0
    - hostvars[groups.proxmox_hosts[0]].proxmox_vms | default([], true) | length > 0

- name: Show what would be lost, and ask for confirmation
  when: noble_talos_restore_confirm | string | length == 0
  block:
    - name: Look at the control planes
      rplay.talos.restore: &restore
        talosconfig: "{{ talos_cluster.talosconfig }}"
        cluster_nodes: "{{ talos_cluster.nodes }}"
        connect_timeout: "{{ noble_talos_connect_timeout }}"
        backup: "{{ talos_unpacked.path }}"
        confirm: "{{ talos_cluster.cluster_name }}"
        lost: "{{ noble_talos_lost }}"
        maintenance_addresses: &addresses >-
          {{ proxmox_vm_addresses.addresses | default({}) | combine(noble_talos_maintenance_addresses) }}
        snapshot_dir: "{{ noble_talos_snapshot_dir }}"
        check_kubernetes: "{{ noble_talos_check_kubernetes }}"
        timeout: "{{ noble_talos_timeout }}"
      check_mode: true
      changed_when: false
      register: talos_restore_plan

    - name: Ask for confirmation
      ansible.builtin.pause:
        prompt: |-
          This takes {{ talos_cluster.cluster_name }} back to {{ talos_unpacked.path }}.
          What has changed in Kubernetes since {{ talos_unpacked.taken_at or 'then' }} is lost.
          {% for name, volumes in talos_restore_plan.wiped.items() %}
            {{ name }}: saves a copy of its etcd here, then wipes {{ volumes | join(', ') }} with any volumes on it; keeps its config
          {% endfor %}
          {% for name in talos_restore_plan.unconfigured %}
            {{ name }}: is in maintenance mode, and gets its config
          {% endfor %}
          {% for name in talos_restore_plan.lost %}
            {{ name }}: is left out, and must stay off
          {% endfor %}
          Type the cluster's name to go on
      register: talos_restore_answer

- name: Require the cluster's name
  ansible.builtin.assert:
    that: talos_restore_answer.user_input | default(noble_talos_restore_confirm) | string == talos_cluster.cluster_name
    fail_msg: >-
      Nothing was restored. To confirm, type the cluster's name when asked,
      or pass it with -e noble_talos_restore_confirm=NAME.
    quiet: true

- name: Note that a restore has begun
  rplay.talos.restore:
    <<: *restore
    recover: false
  register: talos_restore_begun

- name: Apply the configs of wiped control planes
  rplay.talos.apply:
    talosconfig: "{{ talos_cluster.talosconfig }}"
    cluster_nodes: "{{ talos_cluster.nodes }}"
    connect_timeout: "{{ noble_talos_connect_timeout }}"
    nodes: "{{ talos_restore_begun.unconfigured }}"
    update: false
    maintenance_addresses: *addresses
    fingerprints: "{{ noble_talos_fingerprints }}"
    reinstalled: "{{ noble_talos_reinstalled }}"
    check_hardware: "{{ noble_talos_check_hardware }}"
    allow_any_kubernetes_version: "{{ noble_talos_allow_any_kubernetes_version }}"
    snapshot_dir: "{{ noble_talos_snapshot_dir }}"
    timeout: "{{ noble_talos_timeout }}"
  when: talos_restore_begun.unconfigured | length > 0

- name: Write the kubeconfig
  ansible.builtin.import_tasks: ../../talos_bootstrap/tasks/kubeconfig.yml
  when: not (ansible_check_mode and talos_restore_begun.unconfigured | length > 0)

- name: Start etcd from the backup, and wait for the control planes
  rplay.talos.restore: *restore
  register: talos_restore

- name: Say what is left to do
  ansible.builtin.debug:
    msg: >-
      {% if talos_restore.saved %}What etcd held before is in {{ talos_restore.saved | join(', ') }}. {% endif -%}
      {% if talos_restore.lost %}{{ talos_restore.lost | join(' and ') }} must not boot with the old etcd data:
      run playbooks/talos_remove.yml -e noble_talos_nodes={{ talos_restore.lost | join(',') }}, and wipe the disks. {% endif -%}
      playbooks/deploy.yml brings back missing nodes, and what the site has gained since the backup.
  when: not ansible_check_mode
