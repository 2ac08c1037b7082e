---
noble_argocd_apply_bootstrap_root_application: true

# The Git repository and branch that Argo CD reads. The leaves follow the root.
noble_argocd_repo_url: "{{ noble_argocd_root.spec.source.repoURL }}"
noble_argocd_target_revision: "{{ noble_argocd_root.spec.source.targetRevision }}"
