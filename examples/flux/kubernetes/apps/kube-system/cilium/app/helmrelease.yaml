apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: cilium
spec:
  interval: 1h
  chartRef: {kind: OCIRepository, name: cilium}
  values:
    # Cilium's pods read their settings only when they start.
    rollOutCiliumPods: true
    operator:
      rollOutPods: true
    envoy:
      rollOutPods: true
    hubble:
      relay:
        rollOutPods: true
      ui:
        rollOutPods: true
    ipam:
      mode: kubernetes
    # KubePrism, on every Talos node, leads to the API servers.
    kubeProxyReplacement: true
    k8sServiceHost: localhost
    k8sServicePort: 7445
    l2announcements:
      enabled: true
    cgroup:
      autoMount:
        enabled: false
      hostRoot: /sys/fs/cgroup
    # Talos grants SYS_MODULE to no workload.
    securityContext:
      capabilities:
        ciliumAgent:
          [CHOWN, KILL, NET_ADMIN, NET_RAW, IPC_LOCK, SYS_ADMIN, SYS_RESOURCE, DAC_OVERRIDE, FOWNER, SETGID, SETUID]
        cleanCiliumState: [NET_ADMIN, SYS_ADMIN, SYS_RESOURCE]
