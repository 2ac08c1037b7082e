---
# roles/proxmox_common/defaults/main.yml has the codename and apt's settings.

# Where the free repositories are: the folder that holds pve and ceph-NAME.
proxmox_repo_url: http://download.proxmox.com/debian

# With false, the dialog is put back.
proxmox_remove_subscription_dialog: true

# Public key files on the controller. Keys are added and never removed.
proxmox_root_authorized_key_files: []
