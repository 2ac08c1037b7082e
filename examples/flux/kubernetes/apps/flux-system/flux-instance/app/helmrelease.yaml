apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: flux-instance
spec:
  interval: 1h
  chartRef: {kind: OCIRepository, name: flux-instance}
  values:
    instance:
      sync:
        kind: GitRepository
        # Your repository. For a private one, add a Secret to the bootstrap resources and name it as pullSecret.
        url: https://git.example.com/you/homelab.git
        ref: refs/heads/main
        path: kubernetes/apps
