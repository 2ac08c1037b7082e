---
noble_argocd_apply_bootstrap_root_application: true

# The Git repository and branch that Argo CD reads. The leaves follow the root.
noble_argocd_repo_url: "{{ noble_argocd_root.spec.source.repoURL }}"
noble_argocd_target_revision: "{{ noble_argocd_root.spec.source.targetRevision }}"
# Give an automated Application an older chart than it has.
noble_argocd_allow_downgrade: false

# The rest is for playbooks/argocd_cutover.yml.
noble_argocd_cutover_root: true
# The leaves to hand over, by component name, as a list or with commas. `all` means every one.
noble_argocd_cutover_leaves: []
# Return the root and those leaves to manual sync.
noble_argocd_cutover_undo: false
# Seconds for which a comparison counts in a dry run. Argo CD makes one every three minutes.
noble_argocd_cutover_max_age: 600
# Seconds for each comparison and each sync.
noble_argocd_cutover_timeout: 600
noble_argocd_cutover_allow_out_of_sync: false
# The stale Applications to remove, by name. Their workloads stay.
noble_argocd_remove_stale: []

# For playbooks/post_deploy.yml: whether it proves that the platform works, and with what.
noble_probe: true
noble_probe_image: registry.k8s.io/pause:3.10
noble_probe_timeout: 180
