---
# Moves each node to the talosVersion and schematic in talos/talconfig.yaml, after an etcd snapshot.
- name: Talos - upgrade the nodes
  hosts: localhost
  connection: local
  gather_facts: false
  roles:
    - talos_upgrade
