---
# Wipes nodes back to maintenance mode. It asks for the cluster's name, or takes it as
#   -e noble_talos_reset_confirm=NAME
- name: Talos - reset the nodes
  hosts: localhost
  connection: local
  gather_facts: false
  roles:
    - talos_reset
