---
# A kubeconfig that already works at the load balancer is not sent back to a node.
- name: See whether the load balancer answers
  rplay.k8s.preflight:
    kubeconfig: "{{ flux_kubeconfig }}"
    context: "{{ flux_context }}"
    host: "{{ flux_final_server }}"
    timeout: 0
  register: flux_early_probe
  failed_when: false
  when: flux_kubeconfig_target == 'load_balancer' and flux_kubeconfig | expanduser is file

- name: Write the kubeconfig
  rplay.talos.kubeconfig:
    talosconfig: "{{ flux_talosconfig }}"
    cluster_nodes: "{{ flux_nodes }}"
    path: "{{ flux_kubeconfig }}"
    context: "{{ flux_context }}"
    server: "{{ flux_first_server }}"
