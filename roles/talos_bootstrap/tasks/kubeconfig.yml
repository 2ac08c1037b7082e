---
- name: Write the kubeconfig
  rplay.talos.kubeconfig:
    talosconfig: "{{ talos_cluster.talosconfig }}"
    cluster_nodes: "{{ talos_cluster.nodes }}"
    connect_timeout: "{{ noble_talos_connect_timeout }}"
    node: "{{ noble_talos_kubeconfig_endpoint }}"
    path: "{{ noble_talos_kubeconfig }}"
    context: "{{ noble_talos_kubeconfig_context }}"
    server: "{{ noble_talos_kubeconfig_server }}"
  register: talos_kubeconfig
  # A fresh clone lacks the file, which is no drift.
  changed_when: talos_kubeconfig is changed and not (is_dry and talos_kubeconfig.path is not exists)
  vars:
    is_dry: "{{ ansible_check_mode or talos_only_checks | default(false) }}"
