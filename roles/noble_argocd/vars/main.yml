---
noble_argocd_dir: "{{ noble_bootstrap_dir }}/argocd"
noble_argocd_root: "{{ lookup('ansible.builtin.file', noble_argocd_dir ~ '/bootstrap-root-application.yaml') | from_yaml }}"
noble_argocd_git:
  repoURL: "{{ noble_argocd_repo_url }}"
  targetRevision: "{{ noble_argocd_target_revision }}"
noble_argocd_has_repository: >-
  {{ noble_argocd_repo_url | trim | length > 0
     and noble_argocd_repo_url is not search('[/@.]example[.](com|net|org)([/:]|$)') }}

# The leaves and then the root, as they are applied.
noble_argocd_applications: >-
  {%- set wanted = [] -%}
  {%- for name, leaf in noble_enabled_leaves.items() -%}
  {%-   set chart = leaf.spec.sources[0] | combine(
          {'repoURL': noble_chart_mirror} if noble_chart_mirror else {},
          {'helm': {'valuesObject': noble_site_values[name]}} if name in noble_site_values else {},
          recursive=true) -%}
  {%-   set sources = [chart, leaf.spec.sources[1] | combine(noble_argocd_git)] -%}
  {%-   set _ = wanted.append(leaf | combine({'spec': {'sources': sources}}, recursive=true)) -%}
  {%- endfor -%}
  {%- set _ = wanted.append(noble_argocd_root | combine({'spec': {'source': noble_argocd_git}}, recursive=true)) -%}
  {#- A merge patch replaces a whole list, and would drop the sync options that were added on the cluster. -#}
  {%- set applications = [] -%}
  {%- for application in wanted -%}
  {%-   set own = application.spec.syncPolicy.syncOptions | default([]) -%}
  {%-   set live = noble_live_applications[application.metadata.name].spec.syncPolicy.syncOptions | default([]) -%}
  {%-   set options = live + own | reject('in', live) | list -%}
  {%-   set _ = applications.append(
          application | combine({'spec': {'syncPolicy': {'syncOptions': options}}} if options else {}, recursive=true)) -%}
  {%- endfor -%}
  {{ applications }}

noble_argocd_root_name: "{{ noble_argocd_root.metadata.name }}"
noble_argocd_leaf_names: "{{ noble_leaves.values() | map(attribute='metadata.name') | list }}"

noble_argocd_named_leaves: >-
  {{ ([noble_argocd_cutover_leaves] | flatten | join(',')).split(',') | map('trim') | select
     | map('replace', '_', '-') | map('regex_replace', '^noble-|-install$', '') | list }}
noble_argocd_unknown_leaves: "{{ noble_argocd_named_leaves | reject('in', noble_leaves | list + ['all']) | list }}"
noble_argocd_cutover_names: >-
  {{ ([noble_argocd_root_name] if noble_argocd_cutover_root | bool else [])
     + (noble_argocd_leaf_names | select('in', noble_live_applications) if 'all' in noble_argocd_named_leaves
        else noble_argocd_named_leaves | unique | map('extract', noble_leaves, ['metadata', 'name'])) | list }}

# Named like ours, but neither shipped here nor made by the root.
noble_argocd_stale: >-
  {{ noble_live_applications | select('match', 'noble-')
     | reject('in', [noble_argocd_root_name] + noble_argocd_leaf_names + noble_argocd_root_children) | list }}
noble_argocd_root_children: >-
  {{ noble_live_applications[noble_argocd_root_name].status.resources | default([])
     | selectattr('kind', 'eq', 'Application') | map(attribute='name') | list }}
noble_argocd_removals: "{{ ([noble_argocd_remove_stale] | flatten | join(',')).split(',') | map('trim') | select | list }}"
