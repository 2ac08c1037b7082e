---
- name: Find the nodes
  ansible.builtin.import_tasks: ../../talos_bootstrap/tasks/talosconfig.yml

- name: Find the nodes that are Proxmox VMs
  ansible.builtin.include_role:
    name: proxmox_vms
    tasks_from: login
    public: true
  when:
    - groups.proxmox_hosts | default([]) | length > 0
    - hostvars[groups.proxmox_hosts[0]].proxmox_vms | default([], true) | length > 0

- name: Show what would be wiped, and ask for confirmation
  when: noble_talos_reset_confirm | string | length == 0
  block:
    - name: Read the nodes' disks
      rplay.talos.reset: &reset
        talosconfig: "{{ talos_cluster.talosconfig }}"
        cluster_nodes: "{{ talos_cluster.nodes }}"
        connect_timeout: "{{ noble_talos_connect_timeout }}"
        nodes: "{{ noble_talos_nodes }}"
        confirm: "{{ talos_cluster.cluster_name }}"
        graceful: "{{ omit if noble_talos_reset_graceful == 'auto' else noble_talos_reset_graceful }}"
        maintenance_addresses: "{{ noble_talos_maintenance_addresses }}"
        proxmox_vms: "{{ proxmox_vm_agents | default(omit) }}"
        wait: "{{ noble_talos_reset_wait }}"
        timeout: "{{ noble_talos_timeout }}"
      check_mode: true
      changed_when: false
      register: talos_reset_plan

    - name: Ask for confirmation
      ansible.builtin.pause:
        prompt: |-
          This wipes the config and data of {{ which }} of {{ talos_cluster.cluster_name }}.
          {% for name in talos_reset_plan.reset %}
            {{ name }}: wipes {{ talos_reset_plan.wiped[name] | join(', ') }}; keeps {{ (['Talos'] + talos_reset_plan.kept[name]) | join(', ') }}
          {% endfor %}
          Type the cluster's name to go on
      vars:
        which: "{{ 'EVERY node' if noble_talos_nodes == talos_cluster.nodes else 'these nodes' }}"
      register: talos_reset_answer

- name: Require the cluster's name
  ansible.builtin.assert:
    that: talos_reset_answer.user_input | default(noble_talos_reset_confirm) | string == talos_cluster.cluster_name
    fail_msg: >-
      Nothing was reset. To confirm, type the cluster's name when asked,
      or pass it with -e noble_talos_reset_confirm=NAME.
    quiet: true

- name: Reset the nodes
  rplay.talos.reset:
    <<: *reset
    confirm: "{{ talos_reset_answer.user_input | default(noble_talos_reset_confirm) | string }}"
  register: talos_reset

- name: Say what stays on the nodes
  ansible.builtin.debug:
    msg: "{{ item.key }} keeps the data on {{ item.value | join(', ') }}"
  loop: "{{ talos_reset.kept | dict2items | selectattr('value') | list }}"
  loop_control:
    label: "{{ item.key }}"
