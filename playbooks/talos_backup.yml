---
# Saves etcd, the cluster's secrets and the talconfig as one checked file in talos/backups/.
# It asks nothing, so cron can run it. talos_restore.yml is the way back.
- name: Talos - back up the cluster
  hosts: localhost
  connection: local
  gather_facts: false
  roles:
    - talos_backup
