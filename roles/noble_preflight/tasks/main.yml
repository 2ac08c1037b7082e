---
# Later tasks pass `kubeconfig: noble_kubeconfig` and `host: noble_api.server`.
- name: Stop a dry run if there is no cluster yet
  when: ansible_check_mode and not noble_preflight_has_kubeconfig
  block:
    - name: Say that the platform cannot be planned yet
      ansible.builtin.debug:
        msg: There is no kubeconfig at {{ noble_kubeconfig }} yet, so the platform's changes are unknown.

    - name: End the play
      ansible.builtin.meta: end_play

- name: Require a kubeconfig
  ansible.builtin.assert:
    that: noble_preflight_has_kubeconfig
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
