---
# roles/talos_bootstrap/defaults/main.yml has the paths and the timeouts. Backups go to noble_talos_snapshot_dir.

# How many of this cluster's backups stay.
noble_talos_backup_keep: 14
# age public keys. With none, a backup holds the cluster's keys and Secrets in the clear.
noble_talos_backup_recipients: []
# The site's files and folders to save, besides all that the talconfig reads.
noble_talos_backup_include: [.env, inventory]
