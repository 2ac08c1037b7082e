defaultSettings:
  # The user volume and the kubelet mount in talos/talconfig.yaml.
  defaultDataPath: /var/mnt/longhorn
persistence:
  defaultClass: true
  # No more than the number of nodes that take workloads.
  defaultClassReplicaCount: 3
# Argo CD would run this Helm hook on every sync, the first included.
preUpgradeChecker:
  jobEnabled: false
# Under Cilium, the policies of 1.12.1 block the CSI sidecars and the hosts' iSCSI, so no volume attaches.
networkPolicies:
  restrictInternalTraffic: false
