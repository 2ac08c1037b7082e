---
# Sets status_kubernetes, or status_api_problem.
- name: Ask the API
  block:
    - name: Find the site's cluster
      ansible.builtin.import_role:
        name: noble_preflight
        tasks_from: find
      timeout: "{{ noble_status_timeout | int * 2 }}"
      vars:
        noble_talos_connect_timeout: 0
        noble_k8s_api_timeout: 0
        noble_k8s_api_probe_timeout: "{{ noble_status_timeout | int // 3 }}"

    - name: Read the nodes, releases and certificates
      rplay.k8s.status:
        kubeconfig: "{{ noble_cluster.kubeconfig }}"
        context: "{{ noble_cluster.context }}"
        host: "{{ noble_api.server }}"
        timeout: "{{ noble_status_timeout }}"
      register: status_kubernetes

  rescue:
    - name: Note that it cannot be seen
      ansible.builtin.set_fact:
        status_api_problem: "{{ ansible_failed_result.msg | default('it failed') }}"

# Where Flux has the releases, the platform's components are not expected.
- name: Find out which releases are expected
  when: status_api_problem is not defined and status_kubernetes.flux | length == 0
  block:
    - name: Read the components
      ansible.builtin.import_role:
        name: noble_platform
        tasks_from: catalog

    - name: Note them
      ansible.builtin.set_fact:
        status_expected: "{{ noble_enabled_leaves }}"

  rescue:
    - name: Note that they are unknown
      ansible.builtin.set_fact:
        status_catalog_problem: "{{ ansible_failed_result.msg | default('it failed') }}"
