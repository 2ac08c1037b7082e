---
# It leaves nothing, so none of it counts as a change.
- name: Try a volume, a load balancer and the issuers
  module_defaults:
    kubernetes.core.k8s: &cluster
      kubeconfig: "{{ noble_cluster.kubeconfig }}"
      context: "{{ noble_cluster.context }}"
      host: "{{ noble_api.server }}"
      wait_timeout: "{{ noble_probe_timeout }}"
    kubernetes.core.k8s_info: *cluster
  block:
    - name: Clear away an earlier probe
      kubernetes.core.k8s: &clear
        state: absent
        kind: Namespace
        label_selectors: [app.kubernetes.io/name=noble-probe]
        wait: true
        wait_timeout: 300
      changed_when: false

    - name: Create the probes
      kubernetes.core.k8s:
        template: probe.yaml.j2
      changed_when: false

    - name: Wait until a volume is attached
      kubernetes.core.k8s_info: {kind: Pod, name: probe, namespace: "{{ noble_probe_namespace }}", wait: true}
      register: noble_probed_volume
      ignore_errors: true
      when: has_storage

    - name: Wait until a Service has an address
      kubernetes.core.k8s_info: {kind: Service, name: probe, namespace: "{{ noble_probe_namespace }}"}
      register: noble_probed_service
      until: noble_probed_service.resources[0].status.loadBalancer.ingress[0] is defined
      retries: "{{ noble_probe_timeout }}"
      delay: 1
      ignore_errors: true
      when: has_balancer

    - name: Wait until the issuers are ready
      kubernetes.core.k8s_info:
        api_version: cert-manager.io/v1
        kind: ClusterIssuer
        wait: true
        wait_condition: {type: Ready}
      register: noble_probed_issuers
      ignore_errors: true
      when: issuers | length > 0

  always:
    - name: Clear away the probes
      kubernetes.core.k8s: *clear
      changed_when: false

- name: Print the proof
  rplay.builtin.report:
    text: "{{ lookup('ansible.builtin.template', 'proof.txt.j2') }}"

- name: Require it
  ansible.builtin.assert:
    that: "[noble_probed_volume, noble_probed_service, noble_probed_issuers] | select('failed') | list == []"
    fail_msg: The platform does not work yet; the lines above say why.
    quiet: true
