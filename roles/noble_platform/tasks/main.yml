---
# The tags choose among the components of vars/main/components.yml and clusters/noble/components.yml.

- name: Name the tags of your own components
  tags: "{{ noble_own_tags }}"
  ansible.builtin.meta: noop

- name: Select the SOPS manifests
  tags: [sops_secrets]
  ansible.builtin.set_fact: &select
    noble_components: "{{ noble_components + [component] }}"
  vars: {component: {name: sops-secrets}}

- name: Select Cilium
  tags: [cilium]
  ansible.builtin.set_fact: *select
  vars: {component: {name: cilium}}

- name: Select MetalLB
  tags: [metallb]
  ansible.builtin.set_fact: *select
  vars: {component: {name: metallb}}

- name: Select kube-vip
  tags: [kube_vip]
  ansible.builtin.set_fact: *select
  vars: {component: {name: kube-vip}}

- name: Select Kyverno
  tags: [kyverno]
  ansible.builtin.set_fact: *select
  vars: {component: {name: kyverno}}

- name: Select Kyverno's policies
  tags: [kyverno_policies]
  ansible.builtin.set_fact: *select
  vars: {component: {name: kyverno-policies}}

- name: Select Longhorn
  tags: [longhorn]
  ansible.builtin.set_fact: *select
  vars: {component: {name: longhorn}}

- name: Select Traefik
  tags: [traefik]
  ansible.builtin.set_fact: *select
  vars: {component: {name: traefik}}

- name: Select cert-manager
  tags: [cert_manager]
  ansible.builtin.set_fact: *select
  vars: {component: {name: cert-manager}}

- name: Select Argo CD
  tags: [argocd_install]
  ansible.builtin.set_fact: *select
  vars: {component: {name: argocd}}

- name: Select Prometheus and Grafana
  tags: [observability, kube_prometheus_stack]
  ansible.builtin.set_fact: *select
  vars: {component: {name: kube-prometheus-stack}}

- name: Select Loki
  tags: [observability, loki]
  ansible.builtin.set_fact: *select
  vars: {component: {name: loki}}

- name: Select Fluent Bit
  tags: [observability, fluent_bit]
  ansible.builtin.set_fact: *select
  vars: {component: {name: fluent-bit}}

- name: Select Newt
  tags: [newt]
  ansible.builtin.set_fact: *select
  vars: {component: {name: newt}}

- name: Select Authentik
  tags: [authentik]
  ansible.builtin.set_fact: *select
  vars: {component: {name: authentik}}

- name: Select Velero
  tags: [velero]
  ansible.builtin.set_fact: *select
  vars: {component: {name: velero}}
