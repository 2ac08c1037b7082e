---
- name: Require components that are switched off, and that no other needs
  ansible.builtin.assert:
    that: item in noble_leaves and item in noble_switched_off and users == []
    fail_msg: >-
      Nothing was removed. {{
        'There is no component ' ~ item ~ '; they are ' ~ noble_leaves | join(', ') if item not in noble_leaves
        else 'First set noble_' ~ item | replace('-', '_') ~ '_install to false, or the next run would install it again'
          if item not in noble_switched_off
        else 'These need ' ~ item ~ ': ' ~ users | join(', ') }}.
    quiet: true
  loop: "{{ noble_removals or ['(none named in noble_remove)'] }}"
  vars:
    users: >-
      {{ noble_enabled_leaves | list if item == 'cilium' else [] if item == 'metallb' and noble_cilium_announces
         else noble_enabled_components | selectattr('needs', 'defined') | selectattr('needs', 'contains', item)
              | map(attribute='name') | list }}

- name: Remove them
  module_defaults:
    rplay.k8s.argocd_cutover: &cluster
      kubeconfig: "{{ noble_cluster.kubeconfig }}"
      context: "{{ noble_cluster.context }}"
      host: "{{ noble_api.server }}"
    rplay.k8s.argocd_remove: *cluster
    rplay.k8s.remove_release: *cluster
  vars:
    leaves: "{{ noble_removals | map('extract', noble_leaves, ['metadata', 'name']) | select('in', noble_live_applications) | list }}"
  block:
    - name: Keep Argo CD from installing them again
      rplay.k8s.argocd_cutover:
        names: "{{ leaves }}"
        state: manual
      when: leaves | length > 0

    - name: Remove the releases
      rplay.k8s.remove_release:
        name: "{{ item }}"
        namespace: "{{ namespace }}"
        also: "{{ noble_live_applications[noble_leaves[item].metadata.name].status.resources | default([]) }}"
        delete_data: "{{ noble_remove_data }}"
        delete_namespace: "{{ namespace not in in_use + ['default', 'kube-system'] }}"
      loop: "{{ noble_removals }}"
      register: noble_removed
      vars:
        namespace: "{{ noble_catalog.releases[item].namespace }}"
        in_use: >-
          {{ noble_catalog.releases | dict2items | rejectattr('key', 'in', noble_removals) | map(attribute='value.namespace') | list }}

    - name: Remove their Applications
      rplay.k8s.argocd_remove:
        names: "{{ leaves }}"

- name: Say what stays
  rplay.builtin.report:
    text: |-
      {{ item.item }} keeps its namespace, with the claims and Secrets in it.
      {% for object in item.kept %}
        {{ object }}
      {% endfor %}
  loop: "{{ noble_removed.results }}"
  loop_control:
    label: "{{ item.item }}"
  when: not noble_remove_data | bool
