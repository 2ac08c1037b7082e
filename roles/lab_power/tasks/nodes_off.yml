---
# HA takes some seconds over a request, so it learns of the shutdown in time, and Talos is still asked first.
- name: Tell HA
  ansible.builtin.include_role: &vms
    name: proxmox_vms
    tasks_from: power
  vars:
    proxmox_power_names: &names "{{ power_turn.nodes | map(attribute='hostname') | list }}"
    proxmox_power_state: stopping
    proxmox_power_timeout: "{{ noble_shutdown_timeout }}"
  when: power_vms | length > 0 and not power_turn.is_last | default(false)

# Not through Proxmox: a shutdown by the guest agent would drain the node, and wait for disruption budgets.
- name: Shut down the {{ power_turn.title }}
  rplay.talos.shutdown: &nodes
    talosconfig: "{{ talos_cluster.talosconfig }}"
    cluster_nodes: "{{ talos_cluster.nodes }}"
    connect_timeout: "{{ [noble_talos_connect_timeout | int, 15] | min }}"
    nodes: "{{ power_turn.nodes }}"
    wait: "{{ power_vms | length == 0 }}"
    timeout: "{{ noble_shutdown_timeout }}"
  register: power_asked
  ignore_errors: true

- name: See to their VMs
  when: power_vms | length > 0
  block:
    # This also reaches a VM whose Talos does not answer.
    - name: Have Proxmox confirm it
      ansible.builtin.include_role: *vms
      vars:
        proxmox_power_names: *names
        proxmox_power_state: stopped
        proxmox_power_timeout: "{{ noble_shutdown_timeout }}"

    - name: Wait until they are silent
      rplay.talos.shutdown:
        <<: *nodes
        wait: true
      register: power_awaited
      ignore_errors: true
      when: power_asked is changed and not ansible_check_mode

# Each turn's problems replace those of the one before: the last looks at every node again.
- name: Note how that went
  ansible.builtin.set_fact:
    power_problems: "{{ (power_problems if ansible_check_mode else []) + (own | map(attribute='msg') | unique | list) }}"
    power_vm_problems: "{{ [proxmox_power.msg] if proxmox_power | default({}) is failed else [] }}"
    power_stopped: "{{ power_stopped + power_asked.stopped | default([]) + proxmox_power.switched | default([]) }}"
    power_confirmed: "{{ power_confirmed + proxmox_power.unchanged | default([]) }}"
    power_strangers: "{{ power_strangers + power_asked.strangers | default([]) }}"
  vars:
    own: "{{ [power_asked, power_awaited | default({})] | select('failed') | list }}"
