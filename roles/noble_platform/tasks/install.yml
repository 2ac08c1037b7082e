---
- name: Find what has been handed over
  ansible.builtin.import_tasks: applications.yml

- name: Say what is left to Argo CD
  ansible.builtin.debug:
    msg: "Left to Argo CD: {{ left | join(', ') }}. Only the namespaces, Secrets and manifests are applied from here."
  when: left | length > 0
  vars:
    left: "{{ noble_selected | select('in', noble_handed_over) | list }}"

- name: Look for components that are switched off
  kubernetes.core.helm_info:
    kubeconfig: "{{ noble_cluster.kubeconfig }}"
    context: "{{ noble_cluster.context }}"
    host: "{{ noble_api.server }}"
    name: "{{ item }}"
    namespace: "{{ noble_catalog.releases[item].namespace }}"
    release_state: [deployed, failed, pending]
  loop: "{{ noble_picked | select('in', noble_switched_off) | list }}"
  register: noble_unwanted

- name: Say which of them are still there
  ansible.builtin.debug:
    msg: >-
      {{ item.item }} is switched off, but still installed. To remove it and keep its data, run
      playbooks/noble_remove.yml -e noble_remove={{ item.item }}
  loop: "{{ noble_unwanted.results }}"
  loop_control:
    label: "{{ item.item }}"
  when: item.status | default(none) is not none or noble_leaves[item.item].metadata.name in noble_live_applications

- name: Start the list of releases
  ansible.builtin.set_fact:
    noble_releases: []

- name: Join each component with its chart and Secrets
  ansible.builtin.set_fact:
    noble_releases: "{{ noble_releases + [{'timeout': noble_helm_timeout} | combine(chart, own, order)] }}"
  loop: "{{ noble_selected }}"
  no_log: true
  vars:
    component: "{{ noble_described[item] }}"
    own: >-
      {{ component | dict2items | rejectattr('key', 'in', ['requires', 'checks', 'pools', 'floating', 'secrets', 'env_secrets'])
         | items2dict }}
    chart: >-
      {{ {} if item == 'sops-secrets' else {'namespace': noble_catalog.releases[item].namespace} if item in noble_handed_over
         else noble_catalog.releases[item] | combine({'take_ownership': noble_helm_take_ownership}) }}
    order:
      needs: "{{ [] if item == 'sops-secrets' else (component.needs | default([]) + ['sops-secrets', 'cilium']) | reject('eq', item) | list }}"
      before: "{{ [component.before | default([]), secrets] | flatten }}"
    secrets: >-
      {{ lookup('ansible.builtin.template', 'secrets.yaml.j2') if component.secrets | default(component.env_secrets) | default({}) else [] }}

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
    take_back_from: [argocd-controller]
  when: noble_selected | length > 0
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
