apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: external-secrets
spec:
  interval: 1h
  chartRef: {kind: OCIRepository, name: external-secrets}
  values:
    installCRDs: true
