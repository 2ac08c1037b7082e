---
# roles/talos_bootstrap/defaults/main.yml has the paths, and the timeouts of the start-up's waits for Talos.

# Switch the Proxmox hosts off after the cluster.
noble_shutdown_hosts: false
# Seconds for each stage: the workloads, the workers, the control planes, and each host's other guests.
noble_shutdown_timeout: 120
# The pods of these namespaces stop only with their nodes: the others need them for their network, their volumes
# and their admission.
noble_shutdown_keep_namespaces: [kube-system, longhorn-system, rook-ceph, kyverno]

# Seconds for a host to answer, and then for its quorum, its Ceph and its guests.
noble_startup_host_timeout: 300
