apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: spegel
spec:
  interval: 1h
  chartRef: {kind: OCIRepository, name: spegel}
  values:
    # Talos's containerd must also have discard_unpacked_layers = false.
    spegel:
      containerdRegistryConfigPath: /etc/cri/conf.d/hosts
