---
noble_argocd_dir: "{{ noble_bootstrap_dir }}/argocd"
noble_argocd_root: "{{ lookup('ansible.builtin.file', noble_argocd_dir ~ '/bootstrap-root-application.yaml') | from_yaml }}"
noble_argocd_git:
  repoURL: "{{ noble_argocd_repo_url }}"
  targetRevision: "{{ noble_argocd_target_revision }}"
noble_argocd_has_repository: >-
  {{ noble_argocd_repo_url | trim | length > 0
     and noble_argocd_repo_url is not search('[/@.]example[.](com|net|org)([/:]|$)') }}
