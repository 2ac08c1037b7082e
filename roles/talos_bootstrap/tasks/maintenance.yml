---
# Brings the nodes `talos_names` to `talos_state`, drained or in_service, around the restart of their machines.
- name: >-
    {{ 'Require a healthy Talos cluster that can spare' if talos_only_checks | default(false)
       else 'Drain' if talos_state == 'drained' else 'Wait for a healthy Talos cluster with' }} {{ talos_names | join(', ') }}
  rplay.talos.maintenance:
    talosconfig: "{{ talos_cluster.talosconfig }}"
    cluster_nodes: "{{ talos_cluster.nodes }}"
    connect_timeout: "{{ noble_talos_connect_timeout }}"
    nodes: "{{ talos_names }}"
    state: "{{ talos_state }}"
    allow_outage: "{{ talos_allow_outage | default(false) }}"
    settled: "{{ noble_talos_settled }}"
    drain: "{{ noble_talos_drain }}"
    drain_timeout: "{{ noble_talos_drain_timeout }}"
    check_health: "{{ noble_talos_check_health }}"
    check_kubernetes: "{{ noble_talos_check_kubernetes }}"
    timeout: "{{ 0 if ansible_check_mode else noble_talos_timeout }}"
  delegate_to: localhost
  check_mode: "{{ ansible_check_mode or talos_only_checks | default(false) }}"
  register: talos_maintenance
