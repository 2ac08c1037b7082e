---
# Switches to the free repositories, removes the subscription dialog and installs root's keys.
#
#   rplay -i inventory/proxmox.yml playbooks/proxmox_prepare.yml --ask-pass
- name: Proxmox - prepare the hosts
  hosts: "{{ proxmox_play_hosts | default('proxmox_hosts') }}"
  gather_facts: false
  any_errors_fatal: true
  roles:
    - proxmox_baseline
