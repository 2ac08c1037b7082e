---
- name: Refuse unknown leaves
  ansible.builtin.assert:
    that: noble_argocd_unknown_leaves == []
    fail_msg: >-
      There is no leaf named {{ noble_argocd_unknown_leaves | join(', ') }}.
      The leaves are {{ noble_leaves | join(', ') }}.
    quiet: true

- name: Refuse to remove an Application that is in use
  ansible.builtin.assert:
    that: in_use == []
    fail_msg: "These Applications are not stale, so nothing was changed: {{ in_use | join(', ') }}"
    quiet: true
  vars:
    in_use: "{{ noble_argocd_removals | select('in', noble_live_applications) | reject('in', noble_argocd_stale) | list }}"

- name: List the stale Applications
  ansible.builtin.debug:
    msg: >-
      Stale Applications, which may compete for the same objects: {{ kept | join(', ') }}. To remove them
      and keep their workloads, add -e noble_argocd_remove_stale={{ kept | join(',') }}
  when: kept != []
  vars:
    kept: "{{ noble_argocd_stale | reject('in', noble_argocd_removals) | list }}"

- name: Require a clean and recent comparison
  ansible.builtin.assert:
    that: obstacles == ''
    fail_msg: "Nothing was changed.\n{{ obstacles }}"
    quiet: true
  when: not noble_argocd_cutover_undo | bool
  vars:
    obstacles: "{{ lookup('ansible.builtin.template', 'obstacles.txt.j2') | default('', true) | trim }}"

- name: Change the Applications
  module_defaults:
    kubernetes.core.k8s:
      kubeconfig: "{{ noble_cluster.kubeconfig }}"
      context: "{{ noble_cluster.context }}"
      host: "{{ noble_api.server }}"
      api_version: argoproj.io/v1alpha1
      kind: Application
      namespace: argocd
  vars:
    removals: "{{ noble_argocd_removals | select('in', noble_argocd_stale) | list }}"
  block:
    # Argo CD's finalizers are what would delete the workloads.
    - name: Detach the stale Applications from their workloads
      kubernetes.core.k8s:
        state: patched
        name: "{{ item }}"
        merge_type: [merge]
        definition:
          metadata:
            finalizers: >-
              {{ noble_live_applications[item].metadata.finalizers | default([])
                 | reject('search', '[.]argocd[.]argoproj[.]io') | list }}
      loop: "{{ removals }}"

    - name: Remove the stale Applications
      kubernetes.core.k8s:
        state: absent
        name: "{{ item }}"
      loop: "{{ removals }}"

    # The patch does not mention syncOptions, so they stay. A null removes its field.
    - name: Turn automated sync {{ 'off' if noble_argocd_cutover_undo | bool else 'on' }}
      kubernetes.core.k8s:
        state: patched
        name: "{{ item }}"
        merge_type: [merge]
        definition:
          spec:
            syncPolicy:
              automated: "{{ none if noble_argocd_cutover_undo | bool else automated }}"
      loop: "{{ noble_argocd_cutover_names | select('in', noble_live_applications) | list }}"
      vars:
        automated: >-
          {{ {'prune': true, 'selfHeal': true}
             | combine({} if item in noble_automated_applications else {'enabled': none}) }}
