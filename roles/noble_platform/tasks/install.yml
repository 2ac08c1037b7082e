---
- name: Read each component's chart from its Argo CD Application
  ansible.builtin.set_fact:
    noble_releases: "{{ noble_releases | default([]) + [release | combine(item)] }}"
  loop: "{{ noble_components }}"
  loop_control:
    label: "{{ item.name }}"
  vars:
    leaf: "{{ lookup('ansible.builtin.file', noble_bootstrap_dir ~ '/argocd/app-of-apps/' ~ item.name ~ '.yaml') | from_yaml }}"
    source: "{{ leaf.spec.sources[0] }}"
    release:
      namespace: "{{ leaf.spec.destination.namespace }}"
      chart_ref: "{{ source.chart }}"
      chart_version: "{{ source.targetRevision }}"
      chart_repo_url: "{{ noble_chart_mirror or source.repoURL }}"
      values_files: "{{ source.helm.valueFiles | map('replace', '$values', noble_repo_root) | list }}"
      timeout: "{{ noble_helm_timeout }}"

- name: Install the releases
  rplay.k8s.releases:
    kubeconfig: "{{ noble_kubeconfig }}"
    host: "{{ noble_api.server }}"
    releases: "{{ noble_releases }}"
    concurrency: "{{ noble_helm_concurrency }}"
    drift: "{{ noble_drift }}"
    # Tags may have left out what a release needs.
    ignore_unlisted_needs: true
