---
# Later tasks pass `kubeconfig: noble_cluster.kubeconfig`, `context: noble_cluster.context` and
# `host: noble_api.server`.
- name: End a dry run whose Talos phase would make the cluster
  ansible.builtin.meta: end_play
  when: noble_preflight_is_early

- name: Find the site's cluster
  ansible.builtin.import_tasks: find.yml

- name: End a dry run if there is no cluster to compare with yet
  ansible.builtin.meta: end_play
  when: noble_api.unknown | default(false)
