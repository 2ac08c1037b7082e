---
# At most 15 letters, digits and inner hyphens.
proxmox_cluster_name: ""
# The inventory name of the host that creates the cluster. Empty means the first in proxmox_hosts.
proxmox_cluster_master: ""
# With a password, hosts join through the master's API. Without one, they join by SSH trust.
proxmox_cluster_master_root_password: ""
# This host's addresses for corosync's links 0, 1 and so on. Empty means the address of its host name.
proxmox_cluster_links: []
# Seconds: for pvecm to finish, and then for the membership to show.
proxmox_cluster_join_timeout: 300
proxmox_cluster_verify_timeout: 60
