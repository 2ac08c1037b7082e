---
- name: Find the addresses of nodes that are Proxmox VMs
  ansible.builtin.include_role:
    name: proxmox_vms
    tasks_from: addresses
  when: talos_asks_proxmox

- name: Apply the machine configs
  rplay.talos.apply: &apply
    talosconfig: "{{ talos_cluster.talosconfig }}"
    cluster_nodes: "{{ talos_cluster.nodes }}"
    connect_timeout: "{{ noble_talos_connect_timeout }}"
    nodes: "{{ noble_talos_nodes }}"
    mode: "{{ noble_talos_apply_mode }}"
    maintenance_addresses: "{{ proxmox_vm_addresses.addresses | default({}) | combine(noble_talos_maintenance_addresses) }}"
    fingerprints: "{{ noble_talos_fingerprints }}"
    reinstalled: "{{ noble_talos_reinstalled }}"
    check_hardware: "{{ noble_talos_check_hardware }}"
    remove_documents: "{{ noble_talos_remove_documents }}"
    allow_any_kubernetes_version: "{{ noble_talos_allow_any_kubernetes_version }}"
    sync_manifests: "{{ noble_talos_sync_manifests }}"
    try_timeout: "{{ noble_talos_try_timeout }}"
    snapshot_dir: "{{ noble_talos_snapshot_dir }}"
    drain: "{{ noble_talos_drain }}"
    drain_timeout: "{{ noble_talos_drain_timeout }}"
    check_health: "{{ noble_talos_check_health }}"
    check_kubernetes: "{{ noble_talos_check_kubernetes }}"
    timeout: "{{ noble_talos_timeout }}"
  register: talos_applied

- name: Bootstrap etcd, unless the cluster has one
  rplay.talos.bootstrap:
    talosconfig: "{{ talos_cluster.talosconfig }}"
    cluster_nodes: "{{ talos_cluster.nodes }}"
    connect_timeout: "{{ noble_talos_connect_timeout }}"
    node: "{{ noble_talos_bootstrap_node_ip }}"
    timeout: "{{ noble_talos_timeout }}"
  register: talos_etcd
  when: not (noble_talos_skip_bootstrap | bool)

- name: Compare the configs of the workers that could not answer before
  rplay.talos.apply:
    <<: *apply
    nodes: "{{ pending }}"
    mode: secure
  vars:
    pending: "{{ talos_applied.nodes | selectattr('action', 'eq', 'pending') | map(attribute='address') | list }}"
  when: talos_etcd is not skipped and pending | length > 0

- name: Write the kubeconfig
  ansible.builtin.import_tasks: ../../talos_bootstrap/tasks/kubeconfig.yml

- name: Wait for a healthy cluster
  rplay.talos.health:
    talosconfig: "{{ talos_cluster.talosconfig }}"
    cluster_nodes: "{{ talos_cluster.nodes }}"
    connect_timeout: "{{ noble_talos_connect_timeout }}"
    nodes: "{{ noble_talos_nodes }}"
    check_kubernetes: "{{ noble_talos_check_kubernetes }}"
    timeout: "{{ noble_talos_timeout }}"
  when: noble_talos_wait_healthy | bool

- name: Take the installer out of nodes that are Proxmox VMs
  ansible.builtin.include_role:
    name: proxmox_vms
    tasks_from: eject
  when: talos_asks_proxmox and noble_talos_wait_healthy | bool
