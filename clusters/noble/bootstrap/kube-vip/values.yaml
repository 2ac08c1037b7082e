# config.address comes from noble_kube_vip_address.
env:
  cp_enable: "true"
  vip_leaderelection: "true"
  # Services are MetalLB's.
  svc_enable: "false"
  # The leader answers by itself, so the nodes need no IPVS.
  lb_enable: "false"
  # Empty means the interface of the default route.
  vip_interface: ""
nodeSelector:
  node-role.kubernetes.io/control-plane: ""
# kube-vip reaches the API server on its own node under this name.
hostAliases:
  - ip: 127.0.0.1
    hostnames: [kubernetes]
priorityClassName: system-cluster-critical
