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

- name: Require the Applications
  ansible.builtin.assert:
    that: missing == [] or noble_argocd_cutover_undo | bool
    fail_msg: "{{ missing | join(', ') }}: no such Application. Set the Git repository's URL, and run playbooks/noble.yml with -t argocd."
    quiet: true
  vars:
    missing: "{{ noble_argocd_cutover_names | reject('in', noble_live_applications) | list }}"

- name: Guard the data
  ansible.builtin.import_tasks: guard.yml
  when: not noble_argocd_cutover_undo | bool

# A stale one may compete for the objects that are handed over.
- name: Remove the stale Applications, and keep their workloads
  rplay.k8s.argocd_remove:
    kubeconfig: "{{ noble_cluster.kubeconfig }}"
    context: "{{ noble_cluster.context }}"
    host: "{{ noble_api.server }}"
    names: "{{ noble_argocd_removals | select('in', noble_argocd_stale) | list }}"

- name: Turn automated sync {{ 'off' if noble_argocd_cutover_undo | bool else 'on' }}
  rplay.k8s.argocd_cutover:
    kubeconfig: "{{ noble_cluster.kubeconfig }}"
    context: "{{ noble_cluster.context }}"
    host: "{{ noble_api.server }}"
    names: "{{ names }}"
    state: "{{ 'manual' if noble_argocd_cutover_undo | bool else 'automated' }}"
    repository_dir: "{{ noble_repo_root }}"
    allow_out_of_sync: "{{ noble_argocd_cutover_allow_out_of_sync }}"
    max_age: "{{ noble_argocd_cutover_max_age }}"
    timeout: "{{ noble_argocd_cutover_timeout }}"
  vars:
    names: "{{ noble_argocd_cutover_names | select('in', noble_live_applications) | list }}"
  when: names | length > 0
