---
- name: Check the Git repository's URL
  ansible.builtin.assert:
    that: noble_argocd_has_repository
    success_msg: Argo CD has a Git repository
    fail_msg: >-
      The Git repository's URL is still the placeholder, so no Argo CD Application will be created. Put yours in
      clusters/noble/bootstrap/argocd/bootstrap-root-application.yaml.
  when: noble_argocd_apply_bootstrap_root_application | bool
