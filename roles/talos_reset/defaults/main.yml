---
# roles/talos_bootstrap/defaults/main.yml has the paths, the choice of nodes and the timeouts.

# The cluster's name. Pass it with -e, or type it when asked; never save it in a file.
noble_talos_reset_confirm: ""
# true drains each node and takes it out of etcd first. auto does so unless no control plane would remain.
noble_talos_reset_graceful: auto
# With false, do not wait to see the nodes in maintenance mode, where they may have other addresses.
noble_talos_reset_wait: true
