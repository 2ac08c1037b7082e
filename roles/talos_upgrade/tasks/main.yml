---
- name: Find the nodes that need an upgrade
  rplay.talos.upgrade: &upgrade
    talosconfig: "{{ talos_cluster.talosconfig }}"
    cluster_nodes: "{{ talos_cluster.nodes }}"
    connect_timeout: "{{ noble_talos_connect_timeout }}"
    nodes: "{{ noble_talos_nodes }}"
    allow_any_version: "{{ noble_talos_allow_any_version }}"
    remove_extensions: "{{ noble_talos_remove_extensions }}"
    drain: "{{ noble_talos_drain }}"
    drain_timeout: "{{ noble_talos_drain_timeout }}"
    check_health: "{{ noble_talos_check_health }}"
    check_kubernetes: "{{ noble_talos_check_kubernetes }}"
    timeout: "{{ noble_talos_timeout }}"
  check_mode: true
  diff: false
  changed_when: false
  register: talos_upgrade_plan

- name: Save an etcd snapshot
  rplay.talos.etcd_snapshot:
    talosconfig: "{{ talos_cluster.talosconfig }}"
    cluster_nodes: "{{ talos_cluster.nodes }}"
    connect_timeout: "{{ noble_talos_connect_timeout }}"
    path: "{{ noble_talos_snapshot_dir }}/"
    timeout: "{{ noble_talos_timeout }}"
  when: talos_upgrade_plan.upgrades | length > 0

- name: Upgrade one node at a time
  rplay.talos.upgrade: *upgrade
