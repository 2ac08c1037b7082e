---
# Later tasks pass `kubeconfig: noble_kubeconfig` and `host: noble_api.server`.
- name: Require a kubeconfig
  ansible.builtin.assert:
    that: noble_preflight_has_kubeconfig or ansible_check_mode
    fail_msg: There is no kubeconfig at {{ noble_kubeconfig }}. Run playbooks/talos_phase_a.yml first, or set KUBECONFIG.
    quiet: true

- name: Refuse an example address
  ansible.builtin.assert:
    that: noble_k8s_api_server_override is not match(noble_preflight_example)
    fail_msg: noble_k8s_api_server_override holds an example address. Give it one of your control planes.
    quiet: true

- name: Find a healthy Kubernetes API
  rplay.k8s.preflight:
    kubeconfig: "{{ noble_kubeconfig }}"
    host: "{{ noble_k8s_api_server_override or omit }}"
    fallback_servers: "{{ noble_preflight_fallbacks }}"
    timeout: "{{ noble_k8s_api_timeout }}"
  register: noble_api

- name: End a dry run if there is no cluster to compare with yet
  ansible.builtin.meta: end_play
  when: noble_api.unknown | default(false)
