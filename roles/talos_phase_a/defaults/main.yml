---
# roles/talos_bootstrap/defaults/main.yml has the paths, the choice of nodes and the timeouts.

# auto probes each node. insecure requires maintenance mode; secure requires a configured node.
noble_talos_apply_mode: auto
# The certificate fingerprints on the nodes' consoles: {neon: "FINGERPRINT"}.
noble_talos_fingerprints: {}
# Nodes that you have wiped yourself. Pass this with -e for one run: it lets their configs go out unverified.
noble_talos_reinstalled: []
# Refuse a config that names links or an install disk which the machine lacks.
noble_talos_check_hardware: true
# Allow a downgrade of Kubernetes, a skipped minor version, an image whose version cannot be read, and the use
# of what the new version has removed.
noble_talos_allow_any_kubernetes_version: false
# When CoreDNS, kube-proxy and Talos's other manifests are brought up to date: on_upgrade, always or never.
noble_talos_sync_manifests: on_upgrade
# Seconds in which a node must answer with a changed network, or Talos takes it back. 0 sends it untried.
noble_talos_try_timeout: 60

noble_talos_skip_bootstrap: false
# The control plane that starts etcd. Empty means the first in the talconfig.
noble_talos_bootstrap_node_ip: ""

# A cluster whose bootstrap was skipped may have no etcd to wait for.
noble_talos_wait_healthy: "{{ not (noble_talos_skip_bootstrap | bool) }}"
# The kinds of Talos 1.14's documents that a config in the older layout may remove from a node.
noble_talos_remove_documents: []
