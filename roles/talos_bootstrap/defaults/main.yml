---
# The other Talos roles depend on this one, so these apply to them all.

# A relative one starts at the site's root.
noble_talos_dir: "{{ playbook_dir | dirname }}/talos"
talos_folder: "{{ [playbook_dir | dirname, noble_talos_dir | expanduser] | path_join }}"
noble_talos_talconfig: "{{ talos_folder }}/talconfig.yaml"
noble_talos_output_dir: "{{ talos_folder }}/out"
noble_talos_snapshot_dir: "{{ talos_folder }}/backups"

noble_talos_kubeconfig: "{{ talos_folder }}/kubeconfig"
# The control plane to fetch it from. Empty means the first to answer.
noble_talos_kubeconfig_endpoint: ""
# Empty means admin@CLUSTER, and the talconfig's endpoint.
noble_talos_kubeconfig_context: ""
noble_talos_kubeconfig_server: ""

# With false, the files already in noble_talos_output_dir are used as they are.
noble_talos_genconfig: true
# With true, schematics are not registered with the image factory.
noble_talos_offline: false

# The nodes to act on: host names, addresses, or maps such as {ip: 192.0.2.11, machine: noble-neon.yaml}.
noble_talos_nodes: "{{ talos_cluster.nodes }}"
# Where nodes answer in maintenance mode, if not at their ipAddress: {neon: 192.0.2.111}.
noble_talos_maintenance_addresses: {}

# Seconds: for a node's first answer; for each install, boot and wait for health; for each drain.
noble_talos_connect_timeout: 60
noble_talos_timeout: 600
noble_talos_drain_timeout: 300

# Before a node reboots, evict its pods.
noble_talos_drain: true
# Require a healthy cluster before each reboot and after each changed node.
noble_talos_check_health: true
# Count the Kubernetes API as part of that health. Use false if this machine cannot reach port 6443.
noble_talos_check_kubernetes: true
# Before and after a node's VM or host restarts, no object of these kinds may have such a value.
noble_talos_settled:
  - {api_version: longhorn.io/v1beta2, kind: Volume, field: /status/robustness, is_not: [degraded, faulted]}
