---
flux_repo_dir: "{{ playbook_dir | dirname }}"
flux_apps_dir: "{{ flux_repo_dir }}/kubernetes/apps"
flux_resources_dir: "{{ flux_repo_dir }}/bootstrap/kustomize/apps"
flux_talconfig: "{{ flux_repo_dir }}/talos/talconfig.yaml"
flux_talos_config_dir: "{{ flux_repo_dir }}/talos/clusterconfig"

# With true, a run of every stage does not ask first.
flux_confirm: false

flux_kubeconfig: "{{ flux_repo_dir }}/kubeconfig"
flux_context: main
# Where the kubeconfig points in the end: load_balancer or node.
flux_kubeconfig_target: load_balancer
# The load balancer's URL. Empty means the cluster's endpoint.
flux_load_balancer: ""

# As the noble_talos_ variables of the same names.
flux_talos_maintenance_addresses: {}
flux_talos_fingerprints: {}
flux_talos_reinstalled: []

# Seconds: for each step of Talos and of an app; for the API to answer, at a node or at the load balancer.
flux_timeout: 600
flux_api_timeout: 120

# One OCI registry, such as oci://HOST/charts, that serves every chart under its own name.
flux_registry_mirror: ""
flux_registry_plain_http: false

# Values for ${VARIABLE} in the apps, in place of those that Flux will read from the cluster (substituteFrom).
flux_substitutions: {}

# In both lists, `name` and `namespace` lead to the folder kubernetes/apps/NAMESPACE/NAME/app. The chart and
# version that Flux finds there win, so `chart` and `version` are only for a folder that gives none.

# Charts whose CRDs go in first, because other apps have objects of their kinds.
flux_crd_charts:
  - name: cloudflare-dns
    namespace: network
    chart: oci://ghcr.io/home-operations/charts-mirror/external-dns
    version: 1.21.1
  - name: envoy-gateway
    namespace: network
    chart: oci://mirror.gcr.io/envoyproxy/gateway-helm
    version: 1.9.0
  - name: grafana-operator
    namespace: observability
    chart: oci://ghcr.io/grafana/helm-charts/grafana-operator
    version: 5.24.0
  - name: kube-prometheus-stack
    namespace: observability
    chart: oci://ghcr.io/prometheus-community/charts/kube-prometheus-stack
    version: 88.3.0

# What must run before Flux can. An entry may also have:
#
#   needs       the apps that must be finished first
#   values      values to lay over the HelmRelease's
#   crds        CRDs to wait for after the chart
#   waits       other objects to wait for, as in rplay.k8s.releases
#   manifests   files of its folder to apply after the waits, in Flux's name
flux_apps:
  - name: cilium
    namespace: kube-system
    crds: [ciliumloadbalancerippools.cilium.io]
    manifests: [networks.yaml]
  - name: coredns
    namespace: kube-system
    needs: [cilium]
  - name: spegel
    namespace: kube-system
    needs: [coredns]
  - name: cert-manager
    namespace: cert-manager
    needs: [spegel]
  - name: external-secrets
    namespace: external-secrets
    needs: [cert-manager]
  - name: onepassword-connect
    namespace: external-secrets
    needs: [external-secrets]
    crds: [clustersecretstores.external-secrets.io]
    manifests: [clustersecretstore.yaml]
  - name: flux-operator
    namespace: flux-system
    needs: [onepassword-connect]
  - name: flux-instance
    namespace: flux-system
    needs: [flux-operator]
    waits:
      - {api_version: fluxcd.controlplane.io/v1, kind: FluxInstance, name: flux, condition: {type: Ready}}
