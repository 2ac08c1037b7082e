---
# The shipped components. Each one's chart, version, namespace and values file are in its Argo CD Application,
# clusters/noble/bootstrap/argocd/app-of-apps/NAME.yaml. Here it may have anything else that an entry of
# rplay.k8s.releases may have, and:
#
#   requires   the names that must be set in .env
#   checks     other conditions, each with `met`, and the messages `fine` and `problem`
#   pools      the addresses that it gives to Services
#   floating   the addresses that it puts on a control plane's link
#   secrets    Secrets to make ahead of the chart, as NAME: {KEY: VALUE}
#
# Every release waits for Cilium and for the SOPS manifests, so `needs` leaves those out.
noble_shipped_components:
  sops-secrets:
    namespace: default
    # They go in ahead of the charts, into the charts' namespaces.
    before: "{{ lookup('ansible.builtin.template', 'namespaces.yaml.j2') if noble_sops_files else [] }}"
    manifests: "{{ lookup('ansible.builtin.template', 'sops.yaml.j2') | from_yaml if noble_sops_files else [] }}"

  cilium:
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
      - {api_version: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, name: ciliumnodes.cilium.io}

  metallb:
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

  kube-vip:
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

  kyverno: {}

  kyverno-policies:
    needs: [kyverno]

  longhorn:
    needs: [kyverno]
    namespace_labels: *privileged
    # Longhorn makes these itself, after Helm has finished. No volume works without them.
    waits:
      - {api_version: storage.k8s.io/v1, kind: StorageClass, name: longhorn}
      - {api_version: apps/v1, kind: DaemonSet, name: longhorn-csi-plugin}

  traefik:
    # Helm 3 waits for the Service's address.
    needs: [metallb]

  cert-manager:
    requires: "{{ ['CLOUDFLARE_DNS_API_TOKEN'] if noble_cert_manager_require_cloudflare_secret | bool else [] }}"
    secrets: "{{ {'cloudflare-dns-api-token': {'api-token': noble_cloudflare_token}} if noble_cloudflare_token else {} }}"
    manifests: >-
      {{ lookup('ansible.builtin.template', noble_bootstrap_dir ~ '/cert-manager/issuers.yaml.j2')
         if noble_cloudflare_token else [] }}

  argocd:
    waits:
      - {api_version: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, name: applications.argoproj.io}

  kube-prometheus-stack:
    needs: [longhorn, grafana-admin]
    namespace_labels: *privileged

  loki:
    needs: [longhorn]

  fluent-bit:
    needs: [loki]
    namespace_labels: *privileged

  newt:
    requires: [PANGOLIN_ENDPOINT, NEWT_ID, NEWT_SECRET]
    secrets:
      newt-credentials:
        PANGOLIN_ENDPOINT: "{{ noble_env.PANGOLIN_ENDPOINT | default('') }}"
        NEWT_ID: "{{ noble_env.NEWT_ID | default('') }}"
        NEWT_SECRET: "{{ noble_env.NEWT_SECRET | default('') }}"

  authentik:
    needs: [longhorn]
    requires: [AUTHENTIK_SECRET_KEY, AUTHENTIK_POSTGRES_PASSWORD, AUTHENTIK_BOOTSTRAP_PASSWORD]
    secrets:
      authentik-credentials:
        secret-key: "{{ noble_env.AUTHENTIK_SECRET_KEY | default('') }}"
        postgres-password: "{{ noble_env.AUTHENTIK_POSTGRES_PASSWORD | default('') }}"
        bootstrap-password: "{{ noble_env.AUTHENTIK_BOOTSTRAP_PASSWORD | default('') }}"

  velero:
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

# Values that come from variables. Helm gets them after the values file, and so does the Application.
noble_site_values:
  cilium:
    l2announcements:
      enabled: "{{ noble_cilium_announces }}"
  kube-vip:
    config:
      address: "{{ noble_kube_vip_address }}"
  velero:
    configuration:
      backupStorageLocation:
        - name: default
          provider: aws
          default: true
          bucket: "{{ noble_velero_s3_bucket }}"
          config: >-
            {{ {'region': noble_velero_s3_region}
               | combine({'s3Url': noble_velero_s3_url, 's3ForcePathStyle': 'true'} if noble_velero_s3_url else {}) }}
