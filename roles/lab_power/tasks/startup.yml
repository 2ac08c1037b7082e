---
- name: Find the cluster
  ansible.builtin.import_tasks: cluster.yml

- name: Start the cluster
  when: power_has_cluster
  block:
    - name: Start the VMs
      ansible.builtin.include_role:
        name: proxmox_vms
        tasks_from: power
      vars:
        proxmox_power_names: "{{ power_vms }}"
        proxmox_power_state: running
        proxmox_power_timeout: "{{ noble_talos_timeout }}"
      when: power_vms | length > 0

    - name: Name the machines that are yours to switch on
      rplay.builtin.report:
        text: "If they are off, switch these on: {{ others | join(', ') }}"
      vars:
        others: "{{ talos_cluster.nodes | rejectattr('hostname', 'in', power_vms) | map(attribute='address') | list }}"
      when: others | length > 0

    - name: Let the workloads run
      rplay.talos.workloads:
        talosconfig: "{{ talos_cluster.talosconfig }}"
        cluster_nodes: "{{ talos_cluster.nodes }}"
        connect_timeout: "{{ noble_talos_connect_timeout }}"
        state: running
        api_timeout: "{{ noble_talos_timeout }}"
        timeout: "{{ [noble_talos_timeout | int, 180] | min }}"
      when: noble_talos_drain | bool or noble_talos_check_kubernetes | bool

    - name: Wait for a healthy cluster
      rplay.talos.health:
        talosconfig: "{{ talos_cluster.talosconfig }}"
        cluster_nodes: "{{ talos_cluster.nodes }}"
        connect_timeout: "{{ noble_talos_connect_timeout }}"
        check_kubernetes: "{{ noble_talos_check_kubernetes }}"
        timeout: "{{ noble_talos_timeout }}"

    - name: Wait for Ready nodes and whole volumes
      ansible.builtin.include_role:
        name: talos_bootstrap
        tasks_from: maintenance
      vars:
        talos_state: in_service
        talos_names: "{{ talos_cluster.nodes | map(attribute='address') | list }}"
      when: not ansible_check_mode

  rescue:
    - name: Note the problem
      ansible.builtin.set_fact:
        power_problems: ["{{ ansible_failed_result.msg }}"]

- name: Require that everything has started
  ansible.builtin.fail:
    msg: "Mend these, and run this playbook again without --resume: {{ problems | join('; ') }}"
  vars:
    problems: >-
      {{ power_host_problems + ([proxmox_power.msg] if proxmox_power | default({}) is failed else []) + power_problems | default([]) }}
  when: problems | length > 0
