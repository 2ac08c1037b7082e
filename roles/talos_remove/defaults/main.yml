---
# roles/talos_bootstrap/defaults/main.yml has the paths and the timeouts. Name the nodes in noble_talos_nodes.

# The cluster's name. Pass it with -e, or type it when asked; never save it in a file.
noble_talos_remove_confirm: ""
# Also delete the nodes' Proxmox VMs, with their disks.
noble_talos_remove_vm: false
# Volumes that may lose their last copy. Pass this with -e for one run.
noble_talos_lose_volumes: []
# The objects that say where volumes' copies are. Local PersistentVolumes always count.
noble_talos_replicas:
  - api_version: longhorn.io/v1beta2
    kind: Replica
    volume: /spec/volumeName
    node: /spec/nodeID
    has: [/spec/healthyAt]
    lacks: [/spec/failedAt]
