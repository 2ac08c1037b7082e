ipam:
  mode: kubernetes

# The talconfig disables kube-proxy. KubePrism, on every Talos node, leads to the API servers.
kubeProxyReplacement: true
k8sServiceHost: localhost
k8sServicePort: 7445

# Talos mounts the cgroup file system itself.
cgroup:
  autoMount:
    enabled: false
  hostRoot: /sys/fs/cgroup

# The chart's defaults, less SYS_MODULE, which Talos grants to no workload.
securityContext:
  capabilities:
    ciliumAgent:
      [CHOWN, KILL, NET_ADMIN, NET_RAW, IPC_LOCK, SYS_ADMIN, SYS_RESOURCE, DAC_OVERRIDE, FOWNER, SETGID, SETUID]
    cleanCiliumState: [NET_ADMIN, SYS_ADMIN, SYS_RESOURCE]

# The agents read their ConfigMap only as they start, and by default a change of it restarts nothing.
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
