---
# Sets noble_catalog, noble_switched_off and noble_described. It needs no cluster.
- name: Read the charts' Applications, and your own components
  rplay.k8s.catalog:
    application_files: "{{ noble_leaf_files }}"
    components_file: "{{ noble_components_file }}"
    repository_dir: "{{ noble_repo_root }}"
    values_dir: "{{ noble_bootstrap_dir | relpath(noble_repo_root) }}"
    prefix: noble-
    other_needs: [sops-secrets]
    mirror: "{{ noble_chart_mirror }}"
    values: "{{ noble_site_values }}"
    # A prune that is refused must not hold back the rest of a sync.
    sync_options: [ServerSideApply=true, PruneLast=true]
  register: noble_catalog

- name: Refuse a switch that switches nothing
  ansible.builtin.assert:
    that: unknown == []
    fail_msg: "No component has the switch {{ unknown | join(', ') }}. The switches are {{ noble_switches | join(', ') }}."
    quiet: true
  vars:
    unknown: "{{ query('ansible.builtin.varnames', '^noble_.+_install$') | difference(noble_switches) }}"

- name: Read the switches
  ansible.builtin.set_fact:
    noble_switched_off: >-
      {{ (noble_leaves | zip(query('ansible.builtin.vars', *noble_switches, default=true) | map('bool')) | rejectattr(1) | map('first') | list
          + (['metallb'] if noble_cilium_announces else [])) | unique | list }}

- name: Describe the components
  ansible.builtin.set_fact:
    noble_described: >-
      {{ noble_shipped_components | combine(noble_catalog.components,
           dict(noble_components | map(attribute='name') | zip(noble_components)), recursive=true) }}
