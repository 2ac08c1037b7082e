---
# Brings back a cluster that has lost etcd's quorum, or all its control planes, from the newest backup or from
#   -e noble_talos_restore_from=FILE
# It asks for the cluster's name, or takes it as
#   -e noble_talos_restore_confirm=NAME
- name: Talos - restore the cluster
  hosts: localhost
  connection: local
  gather_facts: false
  roles:
    - talos_restore
