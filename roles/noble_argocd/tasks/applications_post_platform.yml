---
- name: Say that Argo CD has no repository yet
  ansible.builtin.debug:
    msg: >-
      No Application was created, because the repository URL is still the placeholder. Put yours in
      clusters/noble/bootstrap/argocd/bootstrap-root-application.yaml, and run this again with -t argocd.
  when:
    - noble_argocd_apply_bootstrap_root_application | bool
    - not noble_argocd_has_repository

# These are merge patches that do not mention automated sync, so they never switch it off.
- name: Register the platform with Argo CD
  when:
    - noble_argocd_apply_bootstrap_root_application | bool
    - noble_argocd_has_repository
  block:
    - name: Apply the app-of-apps leaves
      kubernetes.core.k8s:
        kubeconfig: "{{ noble_kubeconfig }}"
        host: "{{ noble_api.server }}"
        definition: "{{ leaf | combine({'spec': {'sources': sources}}, recursive=true) }}"
      loop: "{{ query('ansible.builtin.fileglob', noble_argocd_dir ~ '/app-of-apps/*.yaml') | sort }}"
      loop_control:
        label: "{{ item | basename }}"
      vars:
        leaf: "{{ lookup('ansible.builtin.file', item) | from_yaml }}"
        sources: "{{ [leaf.spec.sources[0], leaf.spec.sources[1] | combine(noble_argocd_git)] }}"

    - name: Apply the root Application
      kubernetes.core.k8s:
        kubeconfig: "{{ noble_kubeconfig }}"
        host: "{{ noble_api.server }}"
        definition: "{{ noble_argocd_root | combine({'spec': {'source': noble_argocd_git}}, recursive=true) }}"
