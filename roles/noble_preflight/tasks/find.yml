---
- name: Refuse an example address
  ansible.builtin.assert:
    that: noble_k8s_api_server_override is not match(noble_preflight_example)
    fail_msg: noble_k8s_api_server_override holds an example address. Give it one of your control planes.
    quiet: true
  register: noble_preflight_address

- name: Read the CA of the site's cluster
  rplay.talos.secrets_info:
    talconfig: "{{ noble_preflight_talconfig }}"
    output_dir: "{{ noble_preflight_output_dir }}"
  register: noble_talos_secrets

- name: Choose a kubeconfig
  ansible.builtin.import_tasks: context.yml

- name: Get a kubeconfig from the nodes, as a fresh clone must
  ansible.builtin.include_tasks: fetch.yml
  when:
    - noble_cluster is success and not noble_cluster.found and not noble_cluster.exists
    - noble_talos_secrets.exists and noble_talos_secrets.kubernetes_ca is not none
    - noble_preflight_own == noble_preflight_talos_kubeconfig and talos_etcd is not defined

- name: Require a kubeconfig for the site's cluster
  ansible.builtin.assert:
    that: noble_cluster.found or ansible_check_mode and not noble_cluster.exists
    fail_msg: >-
      {{ noble_cluster.kubeconfig ~ " has no context for the cluster of this site's Talos secrets, so nothing was changed."
         if noble_cluster.exists else 'There is no kubeconfig at ' ~ noble_cluster.kubeconfig ~ '.' }}
      Run playbooks/talos_phase_a.yml first, or set KUBECONFIG to one for this site's cluster.
    quiet: true
  register: noble_preflight_kubeconfig
  when: noble_cluster is success

- name: Find a healthy Kubernetes API, and prove that it is the site's
  rplay.k8s.preflight:
    kubeconfig: "{{ noble_cluster.kubeconfig }}"
    context: "{{ noble_cluster.context }}"
    authority: "{{ noble_cluster.authority }}"
    host: "{{ noble_k8s_api_server_override or omit }}"
    fallback_servers: "{{ noble_preflight_fallbacks }}"
    timeout: "{{ noble_k8s_api_timeout }}"
    probe_timeout: "{{ noble_k8s_api_probe_timeout | default(omit) }}"
  register: noble_api
  # The doctor goes on after a failure.
  when: noble_preflight_address is success and noble_cluster is success and noble_preflight_kubeconfig is success
