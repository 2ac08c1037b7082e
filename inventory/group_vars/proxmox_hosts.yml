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

# The VMs that playbooks/proxmox_vms.yml creates. Each name is a hostname in talos/talconfig.yaml.
proxmox_vms: []
#  - {name: cp-1, node: pve1}
#  - {name: cp-2, node: pve2}
#  - {name: cp-3, node: pve3}
#  - {name: worker-1, node: pve1, memory: 16384, disks: [64, 200]}

# Settings for every VM. `rplay doc rplay.proxmox.vm` lists them; iso_storage and iso_checksum are two more.
proxmox_vm_defaults: {cores: 4, memory: 8192, disks: [64], storage: local-lvm, bridge: vmbr0, iso_storage: local}

# The site makes its own token for the first host's API. To use another login or url, give them here.
proxmox_api: {}

# Storage and backup jobs. What is not declared is left alone.
proxmox_storages: []
#  - {id: nas, type: nfs, server: 192.0.2.5, export: /backups, content: [backup]}
proxmox_backup_jobs: []
#  - {id: nightly, schedule: "02:00", storage: nas, all: true, prune_backups: {keep-daily: 7}}
