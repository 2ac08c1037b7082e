---
# roles/talos_bootstrap/defaults/main.yml has the paths and the timeouts.

# A backup, an etcd snapshot, or a folder, which stands for its newest backup. A relative path starts at the site.
# Empty means noble_talos_snapshot_dir.
noble_talos_restore_from: ""
# The cluster's name. Pass it with -e, or type it when asked; never save it in a file.
noble_talos_restore_confirm: ""
# Control planes that are off, and will stay off until they are wiped. Pass this with -e for one run.
noble_talos_lost: []

# For wiped control planes, as in roles/talos_phase_a/defaults/main.yml.
noble_talos_fingerprints: {}
noble_talos_reinstalled: []
noble_talos_check_hardware: true
noble_talos_allow_any_kubernetes_version: false
