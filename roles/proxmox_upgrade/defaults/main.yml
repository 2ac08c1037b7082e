---
# With false, a host that needs a reboot is only reported.
proxmox_upgrade_reboot: true
# Reboot even though the cluster has no quorum meanwhile, as with two nodes and no QDevice.
# With active HA resources, the nodes that stay up then fence themselves.
proxmox_upgrade_allow_quorum_loss: false

# Seconds: for a host to answer after its reboot; for each wait on quorum, HA, Ceph and guests.
proxmox_upgrade_reboot_timeout: 900
proxmox_upgrade_settle_timeout: 900
