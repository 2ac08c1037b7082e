---
- name: Read the cluster
  kubernetes.core.k8s_info:
    kubeconfig: "{{ noble_cluster.kubeconfig }}"
    context: "{{ noble_cluster.context }}"
    host: "{{ noble_api.server }}"
    api_version: "{{ item.api_version | default('v1') }}"
    kind: "{{ item.kind }}"
  loop:
    - kind: Node
    - kind: Pod
    - kind: Service
    - {kind: ClusterIssuer, api_version: cert-manager.io/v1}
  loop_control:
    label: "{{ item.kind }}"
  register: noble_objects

- name: Read the releases
  kubernetes.core.helm_info:
    kubeconfig: "{{ noble_cluster.kubeconfig }}"
    context: "{{ noble_cluster.context }}"
    host: "{{ noble_api.server }}"
    name: "{{ item.key }}"
    namespace: "{{ item.value.spec.destination.namespace }}"
    release_state: [deployed, failed, pending]
  loop: "{{ noble_enabled_leaves | dict2items }}"
  loop_control:
    label: "{{ item.key }}"
  register: noble_helm_releases

- name: Print the report
  rplay.builtin.report:
    text: "{{ lookup('ansible.builtin.template', 'state.txt.j2') }}Next steps\n{{ lookup('ansible.builtin.template', 'next_steps.txt.j2') }}"
  vars:
    objects: "{{ dict(noble_objects.results | map(attribute='item.kind') | zip(noble_objects.results | map(attribute='resources'))) }}"
    releases: >-
      {{ dict(noble_helm_releases.results | map(attribute='item.key')
              | zip(noble_helm_releases.results | map(attribute='status', default={}))) }}

- name: Prove that the platform works
  ansible.builtin.include_tasks: probe.yml
  vars:
    installed: "{{ noble_helm_releases.results | selectattr('status', 'defined') | selectattr('status') | map(attribute='item.key') | list }}"
    has_storage: "{{ 'longhorn' in installed }}"
    has_balancer: "{{ ('cilium' if noble_cilium_announces else 'metallb') in installed }}"
    issuers: "{{ noble_objects.results[-1].resources | map(attribute='metadata.name') | list }}"
  when: noble_probe | bool and not ansible_check_mode and (has_storage or has_balancer or issuers | length > 0)
