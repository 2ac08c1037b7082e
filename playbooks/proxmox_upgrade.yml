---
# Upgrades packages within the installed PVE release, and reboots the hosts that need it.
- name: Hosts outside a cluster each have a record of their own, so all are looked at first
  ansible.builtin.import_playbook: proxmox_recover.yml

- name: Proxmox - upgrade, one host at a time
  hosts: proxmox_hosts
  gather_facts: false
  any_errors_fatal: true
  serial: 1
  roles:
    - proxmox_upgrade
