---
# roles/talos_bootstrap/defaults/main.yml has the paths, the choice of nodes and the timeouts.

# Allow a downgrade, or a skipped minor version of Talos.
noble_talos_allow_any_version: false
# Allow an image that lacks extensions which a node has now.
noble_talos_remove_extensions: false
