---
# The power is running out, so a stage that fails is noted in power_problems, and the next goes on.
- name: Find the cluster
  ansible.builtin.import_tasks: cluster.yml

- name: Require the hosts that are to be switched off
  ansible.builtin.assert:
    that: power_hosts | length > 0 or not noble_shutdown_hosts | bool
    fail_msg: noble_shutdown_hosts is set, but the inventory has no Proxmox hosts. Pass -i inventory/proxmox.yml.
    quiet: true

- name: Require a cluster otherwise
  ansible.builtin.assert:
    that: power_has_cluster or noble_shutdown_hosts | bool
    fail_msg: "{{ noble_talos_talconfig }} has no nodes of yours. To switch the hosts off, pass -e noble_shutdown_hosts=true."
    quiet: true

- name: Begin the account
  ansible.builtin.set_fact:
    power_stops_hosts: "{{ noble_shutdown_hosts | bool }}"
    power_problems: []
    power_vm_problems: []
    power_stopped: []
    power_confirmed: []
    power_strangers: []

- name: Stop the cluster
  when: power_has_cluster
  block:
    - name: Stop the workloads
      rplay.talos.workloads:
        talosconfig: "{{ talos_cluster.talosconfig }}"
        cluster_nodes: "{{ talos_cluster.nodes }}"
        connect_timeout: "{{ [noble_talos_connect_timeout | int, 15] | min }}"
        state: stopped
        keep_namespaces: "{{ noble_shutdown_keep_namespaces }}"
        timeout: "{{ noble_shutdown_timeout }}"
      register: power_workloads
      ignore_errors: true
      when: noble_talos_drain | bool

    # Workers need the control planes to the end. The last turn is for a node that was rebooting during its own.
    - name: Shut the nodes down
      ansible.builtin.include_tasks: nodes_off.yml
      loop:
        - {title: workers, nodes: "{{ talos_cluster.nodes | selectattr('role', 'eq', 'worker') | list }}"}
        - {title: control planes, nodes: "{{ talos_cluster.nodes | rejectattr('role', 'eq', 'worker') | list }}"}
        - {title: nodes that have come up meanwhile, is_last: true, nodes: "{{ [] if ansible_check_mode else talos_cluster.nodes }}"}
      loop_control:
        loop_var: power_turn
        label: "{{ power_turn.title }}"
      when: power_turn.nodes | length > 0
