---
# The kubeconfig stays at the node until the load balancer has answered. Only a run that has just
# installed the apps can expect it to.
- name: Ask the load balancer
  rplay.k8s.preflight:
    kubeconfig: "{{ flux_kubeconfig }}"
    context: "{{ flux_context }}"
    host: "{{ flux_final_server }}"
    timeout: "{{ flux_api_timeout if 'apps' in flux_stages else 0 }}"
  register: flux_late_probe
  failed_when: flux_late_probe.server is not defined and 'apps' in flux_stages

- name: Point the kubeconfig at the load balancer
  rplay.talos.kubeconfig:
    talosconfig: "{{ flux_talosconfig }}"
    cluster_nodes: "{{ flux_nodes }}"
    path: "{{ flux_kubeconfig }}"
    context: "{{ flux_context }}"
    server: "{{ flux_final_server }}"
  when: flux_late_probe.server is defined

- name: Say where the kubeconfig points
  ansible.builtin.debug:
    msg: >-
      The kubeconfig points at the node {{ flux_first_server }}, because {{ flux_final_server }} does not
      answer yet. Run this stage again after the stage apps.
  when: flux_late_probe.server is not defined
