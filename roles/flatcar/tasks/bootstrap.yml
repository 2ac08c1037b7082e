---
- name: List the bootstrap manifests
  ansible.builtin.find:
    paths: ["{{ flatcar_cluster_dir }}/bootstrap"]
    patterns: ["*.yaml", "*.yml", "*.json"]
    recurse: true
    follow: true
    file_type: any
  register: flatcar_manifests

- name: Require manifests and a kubeconfig
  ansible.builtin.assert:
    that:
      - flatcar_manifests.matched > 0 and flatcar_kubeconfig | expanduser is file
      - flatcar_credentials is not search(flatcar_example)
    fail_msg: >-
      Put the manifests in {{ flatcar_cluster_dir }}/bootstrap, and an administrator's kubeconfig, with no
      example address, at {{ flatcar_kubeconfig }}. If there is nothing to apply, pass --skip-tags bootstrap.
    quiet: true
  vars:
    flatcar_credentials: "{{ lookup('ansible.builtin.file', flatcar_kubeconfig) }}"

- name: Find the context of the machines' cluster
  rplay.k8s.context_info:
    kubeconfig: "{{ flatcar_kubeconfig }}"
    authority: "{{ lookup('ansible.builtin.file', authorities | last) if authorities else none }}"
  vars:
    authorities: "{{ flatcar_layers | product(['/pki/ca.crt']) | map('join') | select('file') | list }}"
  register: flatcar_cluster

- name: Require that context
  ansible.builtin.assert:
    that: flatcar_cluster.found
    fail_msg: "{{ flatcar_kubeconfig }} has no context that trusts the machines' pki/ca.crt, so it is for another cluster."
    quiet: true

- name: Wait for the Kubernetes API
  rplay.k8s.preflight:
    kubeconfig: "{{ flatcar_kubeconfig }}"
    context: "{{ flatcar_cluster.context }}"
    authority: "{{ flatcar_cluster.authority }}"
    timeout: "{{ 0 if ansible_check_mode else flatcar_api_timeout }}"
  register: flatcar_api
  # A dry run has not started the control plane.
  ignore_errors: "{{ ansible_check_mode }}"

- name: Apply the manifests
  kubernetes.core.k8s:
    kubeconfig: "{{ flatcar_kubeconfig }}"
    context: "{{ flatcar_cluster.context }}"
    host: "{{ flatcar_api.server }}"
    definition: >-
      {{ query('ansible.builtin.file', *(flatcar_manifests.files | rejectattr('isdir') | map(attribute='path') | sort)) }}
    namespace: default
    apply: true
    server_side_apply: {field_manager: rplay, force_conflicts: true}
    wait_timeout: "{{ flatcar_api_timeout }}"
  register: flatcar_applied
  # An operator among the manifests may register its kinds only once it runs.
  until: flatcar_applied is success or flatcar_applied.msg is not search('has no kind')
  retries: "{{ flatcar_api_timeout | int // 10 }}"
  delay: 10
  when: flatcar_api is success
