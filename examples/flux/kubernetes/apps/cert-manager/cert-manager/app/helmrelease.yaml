apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: cert-manager
spec:
  interval: 1h
  chartRef: {kind: OCIRepository, name: cert-manager}
  values:
    crds:
      enabled: true
