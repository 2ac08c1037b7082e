---
- name: Read the components
  ansible.builtin.include_tasks: catalog.yml
  when: noble_catalog is not defined

# Before Argo CD is installed, there are none.
- name: Read the Argo CD Applications
  rplay.k8s.argocd_info:
    kubeconfig: "{{ noble_cluster.kubeconfig }}"
    context: "{{ noble_cluster.context }}"
    host: "{{ noble_api.server }}"
  register: noble_applications
