---
# Takes nodes, running or dead, out of the cluster. deploy.yml replaces those that the talconfig still lists.
#   rplay playbooks/talos_remove.yml -e noble_talos_nodes=neon
# It asks for the cluster's name, or takes it as
#   -e noble_talos_remove_confirm=NAME
- name: Talos - remove nodes
  hosts: localhost
  connection: local
  gather_facts: false
  roles:
    - talos_remove
