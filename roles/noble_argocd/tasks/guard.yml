---
- name: Keep Argo CD from deleting CRDs, volumes and namespaces
  kubernetes.core.k8s:
    kubeconfig: "{{ noble_cluster.kubeconfig }}"
    context: "{{ noble_cluster.context }}"
    host: "{{ noble_api.server }}"
    src: "{{ noble_argocd_dir }}/deletion-guard.yaml"
    apply: true
    server_side_apply: {field_manager: rplay, force_conflicts: true}
