---
# With false, a host that needs a reboot is only reported.
proxmox_upgrade_reboot: true
# Reboot even though Proxmox or Ceph has no quorum meanwhile, as with two nodes and no QDevice.
# With active HA resources, the nodes that stay up then fence themselves.
proxmox_upgrade_allow_quorum_loss: false
# Reboot a host even though etcd has no quorum without the control planes on it.
proxmox_upgrade_allow_talos_outage: false

# Move guests without HA to other nodes for the reboot, where they can go. With false, they are shut down.
proxmox_upgrade_migrate: true
# Talos VMs whose names are not their hostnames in the talconfig: {VM: HOSTNAME}.
proxmox_upgrade_talos_vms: {}
# The tags of other sites' Talos VMs, such as [rplay-test], to treat as ordinary guests.
proxmox_upgrade_unguarded_tags: []

# Seconds: for a host to answer after its reboot; for each wait on quorum, HA, Ceph, backups and guests;
# for each migration; for each Talos VM to shut down.
proxmox_upgrade_reboot_timeout: 900
proxmox_upgrade_settle_timeout: 900
proxmox_upgrade_migration_timeout: 3600
proxmox_upgrade_shutdown_timeout: 300
