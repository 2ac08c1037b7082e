apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: coredns
spec:
  interval: 1h
  chartRef: {kind: OCIRepository, name: coredns}
  values:
    # This takes the place of Talos's own, so the talconfig must set cluster.coreDNS.disabled.
    k8sAppLabelOverride: kube-dns
    replicaCount: 2
    service:
      name: kube-dns
      clusterIP: 10.96.0.10
