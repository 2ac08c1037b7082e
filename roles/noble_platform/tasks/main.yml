---
# One task for each component. Its chart, version, namespace and values file are named once, in the
# Argo CD Application clusters/noble/bootstrap/argocd/app-of-apps/NAME.yaml. Apart from those, a
# component may have anything that an entry of rplay.k8s.releases may have, and:
#
#   requires   the names that must be set in .env
#   checks     other conditions, each with `met`, and the messages `fine` and `problem`
#   pools      the addresses that it gives to Services
#   floating   the addresses that it puts on a control plane's link
#   secrets    Secrets to make ahead of the chart, as NAME: {KEY: VALUE}
#
# Every release waits for Cilium and for the SOPS manifests, so `needs` leaves those out.

- name: Select the SOPS manifests
  tags: [sops_secrets]
  ansible.builtin.set_fact: &select
    noble_components: "{{ noble_components + [component] }}"
  vars:
    component:
      name: sops-secrets
      namespace: default
      before: "{{ noble_namespaces if noble_sops_files else [] }}"
      manifests: "{{ noble_sops_manifests }}"

- name: Select Cilium
  tags: [cilium]
  ansible.builtin.set_fact: *select
  vars:
    component:
      name: cilium
      wait_for_jobs: true
      checks: "{{ noble_cilium_checks }}"
      pools: "{{ noble_cilium_addresses if noble_cilium_announces else [] }}"
      manifests: >-
        {{ lookup('ansible.builtin.template', noble_bootstrap_dir ~ '/cilium/announcements.yaml.j2')
           if noble_cilium_announces else [] }}
      waits:
        # Helm's wait tolerates a node whose agent is not ready.
        - {api_version: apps/v1, kind: DaemonSet, name: cilium}
        # The operator registers Cilium's CRDs only once it runs.
        - api_version: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          name: ciliumnodes.cilium.io

- name: Select MetalLB
  tags: [metallb]
  when: "'metallb' not in noble_switched_off"
  ansible.builtin.set_fact: *select
  vars:
    component:
      name: metallb
      pools: "{{ noble_metallb_ranges }}"
      namespace_labels: &privileged
        pod-security.kubernetes.io/enforce: privileged
        pod-security.kubernetes.io/audit: privileged
        pod-security.kubernetes.io/warn: privileged
      checks:
        - met: "{{ noble_metallb_ranges | length > 0 and noble_metallb_ranges | select('match', noble_example_address) | list == [] }}"
          fine: MetalLB has an address pool
          problem: noble_metallb_addresses is empty or still the example. Put free addresses of your network in inventory/group_vars/all.yml.
      manifests: "{{ lookup('ansible.builtin.template', noble_bootstrap_dir ~ '/metallb/pool.yaml.j2') }}"

- name: Select kube-vip
  tags: [kube_vip]
  when: "'kube-vip' not in noble_switched_off"
  ansible.builtin.set_fact: *select
  vars:
    component:
      name: kube-vip
      floating: "{{ noble_kube_vip_address }}"
      checks:
        - met: "{{ noble_kube_vip_address is truthy and noble_kube_vip_address is not match(noble_example_address) }}"
          fine: kube-vip has an address
          problem: >-
            noble_kube_vip_address is empty or still the example. Put a free address of your network in
            inventory/group_vars/all.yml, or set noble_kube_vip_install to false.
        - met: "{{ noble_kube_vip_address not in noble_talos_vips }}"
          fine: kube-vip and Talos do not share an address
          problem: >-
            Talos already announces {{ noble_kube_vip_address }}, and kube-vip would fight it for that address.
            Choose another noble_kube_vip_address, or set noble_kube_vip_install to false.

- name: Select Kyverno
  tags: [kyverno]
  ansible.builtin.set_fact: *select
  vars:
    component:
      name: kyverno

- name: Select Kyverno's policies
  tags: [kyverno_policies]
  ansible.builtin.set_fact: *select
  vars:
    component:
      name: kyverno-policies
      needs: [kyverno]

- name: Select Longhorn
  tags: [longhorn]
  ansible.builtin.set_fact: *select
  vars:
    component:
      name: longhorn
      needs: [kyverno]
      namespace_labels: *privileged
      # Longhorn makes these itself, after Helm has finished. No volume works without them.
      waits:
        - {api_version: storage.k8s.io/v1, kind: StorageClass, name: longhorn}
        - {api_version: apps/v1, kind: DaemonSet, name: longhorn-csi-plugin}

- name: Select Traefik
  tags: [traefik]
  ansible.builtin.set_fact: *select
  vars:
    component:
      name: traefik
      # Helm 3 waits for the Service's address.
      needs: [metallb]

- name: Select cert-manager
  tags: [cert_manager]
  ansible.builtin.set_fact: *select
  vars:
    token: "{{ noble_env.CLOUDFLARE_DNS_API_TOKEN | default('') }}"
    component:
      name: cert-manager
      requires: "{{ ['CLOUDFLARE_DNS_API_TOKEN'] if noble_cert_manager_require_cloudflare_secret | bool else [] }}"
      secrets: "{{ {'cloudflare-dns-api-token': {'api-token': token}} if token else {} }}"
      manifests: "{{ lookup('ansible.builtin.template', noble_bootstrap_dir ~ '/cert-manager/issuers.yaml.j2') if token else [] }}"

- name: Select Argo CD
  tags: [argocd_install]
  ansible.builtin.set_fact: *select
  vars:
    component:
      name: argocd
      waits:
        - api_version: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          name: applications.argoproj.io

- name: Select Prometheus and Grafana
  tags: [observability, kube_prometheus_stack]
  ansible.builtin.set_fact: *select
  vars:
    component:
      name: kube-prometheus-stack
      needs: [longhorn, grafana-admin]
      namespace_labels: *privileged

- name: Select Loki
  tags: [observability, loki]
  ansible.builtin.set_fact: *select
  vars:
    component:
      name: loki
      needs: [longhorn]

- name: Select Fluent Bit
  tags: [observability, fluent_bit]
  ansible.builtin.set_fact: *select
  vars:
    component:
      name: fluent-bit
      needs: [loki]
      namespace_labels: *privileged

- name: Select Newt
  tags: [newt]
  when: "'newt' not in noble_switched_off"
  ansible.builtin.set_fact: *select
  vars:
    component:
      name: newt
      requires: [PANGOLIN_ENDPOINT, NEWT_ID, NEWT_SECRET]
      secrets:
        newt-credentials:
          PANGOLIN_ENDPOINT: "{{ noble_env.PANGOLIN_ENDPOINT | default('') }}"
          NEWT_ID: "{{ noble_env.NEWT_ID | default('') }}"
          NEWT_SECRET: "{{ noble_env.NEWT_SECRET | default('') }}"

- name: Select Authentik
  tags: [authentik]
  when: "'authentik' not in noble_switched_off"
  ansible.builtin.set_fact: *select
  vars:
    component:
      name: authentik
      needs: [longhorn]
      requires: [AUTHENTIK_SECRET_KEY, AUTHENTIK_POSTGRES_PASSWORD, AUTHENTIK_BOOTSTRAP_PASSWORD]
      secrets:
        authentik-credentials:
          secret-key: "{{ noble_env.AUTHENTIK_SECRET_KEY | default('') }}"
          postgres-password: "{{ noble_env.AUTHENTIK_POSTGRES_PASSWORD | default('') }}"
          bootstrap-password: "{{ noble_env.AUTHENTIK_BOOTSTRAP_PASSWORD | default('') }}"

- name: Select Velero
  tags: [velero]
  when: "'velero' not in noble_switched_off"
  ansible.builtin.set_fact: *select
  vars:
    component:
      name: velero
      namespace_labels: *privileged
      requires: [VELERO_AWS_ACCESS_KEY_ID, VELERO_AWS_SECRET_ACCESS_KEY]
      checks:
        - met: "{{ noble_velero_s3_bucket is truthy }}"
          fine: Velero has a bucket
          problem: noble_velero_s3_bucket is empty. Name your bucket in inventory/group_vars/all.yml.
      secrets:
        velero-credentials:
          cloud: |
            [default]
            aws_access_key_id={{ noble_env.VELERO_AWS_ACCESS_KEY_ID | default('') }}
            aws_secret_access_key={{ noble_env.VELERO_AWS_SECRET_ACCESS_KEY | default('') }}
