apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: cert-manager
spec:
  interval: 1h
  chartRef: {kind: OCIRepository, name: cert-manager}
  values:
    # The chart restarts no pod for a change under `config`. Use `extraArgs`, or change `podAnnotations` with it.
    crds:
      enabled: true
