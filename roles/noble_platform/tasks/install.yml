---
- name: Find what has been handed over
  ansible.builtin.import_tasks: applications.yml

- name: Say what is left to Argo CD
  ansible.builtin.debug:
    msg: "Left to Argo CD: {{ left | join(', ') }}. Only the namespaces, Secrets and manifests are applied from here."
  when: left | length > 0
  vars:
    left: "{{ noble_selected | select('in', noble_handed_over) | list }}"

- name: Look for Grafana's password
  kubernetes.core.k8s_info:
    kubeconfig: "{{ noble_cluster.kubeconfig }}"
    context: "{{ noble_cluster.context }}"
    host: "{{ noble_api.server }}"
    kind: Secret
    name: grafana-admin
    namespace: "{{ noble_leaves['kube-prometheus-stack'].spec.destination.namespace }}"
  register: noble_grafana_secret
  when: "'kube-prometheus-stack' in noble_selected"

- name: Install {{ noble_selected | join(', ') }}
  rplay.k8s.releases:
    kubeconfig: "{{ noble_cluster.kubeconfig }}"
    context: "{{ noble_cluster.context }}"
    host: "{{ noble_api.server }}"
    releases: "{{ noble_releases + ([grafana_admin] if wants_grafana_admin else []) }}"
    concurrency: "{{ noble_helm_concurrency }}"
    drift: "{{ noble_drift }}"
    # Tags may have left out what a release needs.
    ignore_unlisted_needs: true
  vars:
    # The chart would make a new password each time that Argo CD renders it.
    wants_grafana_admin: >-
      {{ noble_grafana_secret is not skipped
         and (noble_env.GRAFANA_ADMIN_PASSWORD | default('') != '' or noble_grafana_secret.resources == []) }}
    grafana_admin:
      name: grafana-admin
      namespace: "{{ noble_leaves['kube-prometheus-stack'].spec.destination.namespace }}"
      manifests:
        apiVersion: v1
        kind: Secret
        metadata:
          name: grafana-admin
        stringData:
          admin-user: admin
          admin-password: >-
            {{ noble_env.GRAFANA_ADMIN_PASSWORD | default('')
               or lookup('ansible.builtin.password', '/dev/null', length=32, chars=['ascii_letters', 'digits']) }}

- name: Confirm that the API answers at Cilium's VIP
  rplay.k8s.preflight:
    kubeconfig: "{{ noble_cluster.kubeconfig }}"
    context: "{{ noble_cluster.context }}"
    host: https://{{ noble_cilium_api_vip }}:6443
    timeout: "{{ noble_k8s_api_timeout }}"
  when: "'cilium' in noble_selected and noble_cilium_api_vip is truthy and not ansible_check_mode"
