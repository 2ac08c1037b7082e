---
# The settings that most sites change. The defaults/main.yml of each proxmox_* role has the rest.

ansible_python_interpreter: /usr/bin/python3

# Public keys on this machine that may log in as root, such as [~/.ssh/id_ed25519.pub].
proxmox_root_authorized_key_files: []

# Empty means each host's own release: bookworm for PVE 8, trixie for PVE 9. Any other is refused.
proxmox_repo_debian_codename: ""
proxmox_remove_subscription_dialog: true

# The name of the cluster to form. Empty leaves the hosts as they are. A cluster cannot be renamed.
proxmox_cluster_name: ""
# The inventory name of the host that creates the cluster. Empty means the first.
proxmox_cluster_master: ""
# Empty means that the others join by SSH trust. Encrypt a password: rplay vault encrypt_string
proxmox_cluster_master_root_password: ""
