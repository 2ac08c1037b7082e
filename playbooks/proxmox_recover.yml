---
# Puts back what an upgrade that broke off had set, moved and stopped. Otherwise it does nothing.
- name: Proxmox - finish an upgrade that broke off
  hosts: "{{ proxmox_play_hosts | default('proxmox_hosts') }}"
  gather_facts: false
  any_errors_fatal: true
  serial: 1
  tasks:
    - name: Finish it
      ansible.builtin.import_role:
        name: proxmox_upgrade
        tasks_from: recover
