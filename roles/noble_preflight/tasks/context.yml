---
- name: Find the context of the site's cluster
  rplay.k8s.context_info:
    kubeconfig: "{{ noble_preflight_own }}"
    context: "{{ noble_talos_kubeconfig_context | default('') or 'admin@' ~ noble_preflight_talos.clusterName | default('') }}"
    authority: "{{ noble_talos_secrets.kubernetes_ca | default(none) }}"
    offered: "{{ noble_kubeconfig if noble_kubeconfig == noble_preflight_offered else '' }}"
    trust_offered: "{{ not noble_talos_secrets.exists }}"
  register: noble_cluster
