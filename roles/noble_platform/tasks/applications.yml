---
# Before Argo CD is installed, the list is empty.
- name: Read the Argo CD Applications
  kubernetes.core.k8s_info:
    kubeconfig: "{{ noble_cluster.kubeconfig }}"
    context: "{{ noble_cluster.context }}"
    host: "{{ noble_api.server }}"
    api_version: argoproj.io/v1alpha1
    kind: Application
    namespace: argocd
  register: noble_applications
