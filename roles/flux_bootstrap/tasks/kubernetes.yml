---
- name: Read the CA of the repository's cluster
  rplay.talos.secrets_info:
    talconfig: "{{ flux_talconfig }}"
    output_dir: "{{ flux_talos_config_dir }}"
  register: flux_secrets

- name: Find its context
  rplay.k8s.context_info:
    kubeconfig: "{{ flux_kubeconfig }}"
    context: "{{ flux_context }}"
    authority: "{{ flux_secrets.kubernetes_ca }}"
  register: flux_cluster

- name: Require a kubeconfig for that cluster
  ansible.builtin.assert:
    # Without a CA to go by, only the context's name tells which cluster is meant.
    that: >-
      flux_cluster.found and (flux_secrets.kubernetes_ca is not none or flux_cluster.context == flux_context)
      or ansible_check_mode and not flux_cluster.exists
    fail_msg: >-
      {{ flux_kubeconfig ~ ' has no context for the cluster of ' ~ flux_repo_dir if flux_cluster.exists
         else 'There is no kubeconfig at ' ~ flux_kubeconfig }}. Run the stage kubeconfig first, or set flux_kubeconfig.
    quiet: true

# The load balancer is Cilium's, so the way to repair Cilium is through a node.
- name: Find a healthy Kubernetes API
  rplay.k8s.preflight:
    kubeconfig: "{{ flux_kubeconfig }}"
    context: "{{ flux_cluster.context }}"
    authority: "{{ flux_cluster.authority }}"
    fallback_servers: "{{ flux_fallback_servers }}"
    timeout: "{{ flux_api_timeout }}"
  register: flux_api
  # A dry run has not started etcd.
  when: not (ansible_check_mode and flux_etcd is defined and flux_etcd is changed)

- name: Work through that API
  when: flux_api.server is defined
  module_defaults:
    kubernetes.core.k8s: &cluster
      kubeconfig: "{{ flux_kubeconfig }}"
      context: "{{ flux_cluster.context }}"
      host: "{{ flux_api.server }}"
    kubernetes.core.k8s_info: *cluster
    rplay.k8s.releases: *cluster
  block:
    - name: Apply the namespaces
      kubernetes.core.k8s:
        definition: "{{ flux_namespaces }}"
        apply: true
        server_side_apply: &as_rplay {field_manager: rplay, force_conflicts: true}
      when: "'namespaces' in flux_stages"

    - name: Apply the bootstrap resources
      kubernetes.core.k8s:
        definition: "{{ flux_resources.resources }}"
        apply: true
        server_side_apply: *as_rplay
      when: "'resources' in flux_stages and flux_resources.resources | length > 0"

    - name: Find the releases that Flux has taken over
      kubernetes.core.k8s_info:
        api_version: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        hidden_fields: [spec, metadata.managedFields]
      register: flux_live_releases
      when: flux_stages | intersect(['crds', 'apps']) | length > 0

    - name: Say what is left to Flux
      ansible.builtin.debug:
        msg: "Left to Flux: {{ left | join(', ') }}"
      when: flux_live_releases is not skipped and left | length > 0
      vars:
        left: "{{ (flux_charts.crd_charts + flux_charts.apps) | map(attribute='id') | select('in', flux_handed_over) | list }}"

    - name: Render the charts that have CRDs
      kubernetes.core.helm_template:
        release_name: "{{ item.release.name }}"
        release_namespace: "{{ item.release.namespace }}"
        chart_ref: "{{ item.release.chart_ref }}"
        chart_repo_url: "{{ item.release.chart_repo_url }}"
        chart_version: "{{ item.release.chart_version }}"
        plain_http: "{{ item.release.plain_http }}"
        values: "{{ item.release['values'] }}"
        include_crds: true
        disable_hook: true
      loop: "{{ flux_charts.crd_charts | rejectattr('id', 'in', flux_handed_over) | list if 'crds' in flux_stages else [] }}"
      loop_control:
        label: "{{ item.id }}"
      register: flux_renderings
      changed_when: false
      failed_when: >-
        flux_renderings.rc is not defined or flux_renderings.stdout is not search('CustomResourceDefinition')

    - name: Apply the CRDs
      kubernetes.core.k8s:
        definition: "{{ flux_crds }}"
        apply: true
        server_side_apply: *as_rplay
        wait: true
        wait_timeout: "{{ flux_timeout }}"
        hidden_fields: [metadata.managedFields]
      when: flux_renderings is not skipped

    - name: Install the apps
      rplay.k8s.releases:
        releases: "{{ releases }}"
        field_manager: kustomize-controller
        # The needs were checked; those that are missing here are Flux's by now.
        ignore_unlisted_needs: true
      when: "'apps' in flux_stages and releases | length > 0"
      vars:
        releases: "{{ flux_charts.apps | rejectattr('id', 'in', flux_handed_over) | map(attribute='release') | list }}"
