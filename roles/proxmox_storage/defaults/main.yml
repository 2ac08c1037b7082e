---
# Each has an id, a type, and the options of `pvesm add`: {id: nas, type: nfs, server: ..., export: ..., content: [backup]}.
proxmox_storages: []
# Each has an id, a schedule, and the options of `vzdump`: {id: nightly, schedule: "02:00", storage: nas, all: true}.
proxmox_backup_jobs: []
