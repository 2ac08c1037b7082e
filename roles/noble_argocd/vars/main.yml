---
noble_argocd_dir: "{{ noble_bootstrap_dir }}/argocd"
noble_argocd_root: "{{ lookup('ansible.builtin.file', noble_argocd_dir ~ '/bootstrap-root-application.yaml') | from_yaml }}"
noble_argocd_has_repository: >-
  {{ noble_argocd_repo_url | trim | length > 0
     and noble_argocd_repo_url is not search('example[.]com[/:]you/') }}

# What the root prunes is a whole application, with whatever its deletion sets off.
noble_argocd_root_policy: {spec: {syncPolicy: {syncOptions: [Prune=confirm]}}}
noble_argocd_applications: >-
  {{ noble_enabled_leaves.values() | list
     + [noble_argocd_root | combine(noble_argocd_root_policy, recursive=true, list_merge='append_rp')] }}

noble_argocd_root_name: "{{ noble_argocd_root.metadata.name }}"
noble_argocd_leaf_names: "{{ noble_leaves.values() | map(attribute='metadata.name') | list }}"

noble_argocd_named_leaves: >-
  {{ ([noble_argocd_cutover_leaves] | flatten | join(',')).split(',') | map('trim') | select
     | map('replace', '_', '-') | map('regex_replace', '^noble-|-install$', '') | list }}
noble_argocd_unknown_leaves: "{{ noble_argocd_named_leaves | reject('in', noble_leaves | list + ['all']) | list }}"
noble_argocd_cutover_names: >-
  {{ ([noble_argocd_root_name] if noble_argocd_cutover_root | bool else [])
     + ((noble_leaves if noble_argocd_cutover_undo | bool else noble_enabled_leaves).values()
        | map(attribute='metadata.name') | select('in', noble_live_applications) if 'all' in noble_argocd_named_leaves
        else noble_argocd_named_leaves | unique | map('extract', noble_leaves, ['metadata', 'name'])) | list }}

# Named like ours, but neither shipped here nor made by the root.
noble_argocd_stale: >-
  {{ noble_live_applications | select('match', 'noble-')
     | reject('in', [noble_argocd_root_name] + noble_argocd_leaf_names + noble_argocd_root_children) | list }}
noble_argocd_root_children: >-
  {{ noble_live_applications[noble_argocd_root_name].status.resources | default([])
     | selectattr('kind', 'eq', 'Application') | map(attribute='name') | list }}
noble_argocd_removals: "{{ ([noble_argocd_remove_stale] | flatten | join(',')).split(',') | map('trim') | select | list }}"

noble_probe_namespace: noble-platform-probe
