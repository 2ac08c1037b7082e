---
# Defines proxmox_storages and proxmox_backup_jobs. Without any, it does nothing.
- name: Proxmox - storage and backup jobs
  hosts: "{{ proxmox_play_hosts | default('proxmox_hosts') }}"
  gather_facts: false
  any_errors_fatal: true
  # A cluster's members share their definitions.
  serial: 1
  tasks:
    - name: Define them
      ansible.builtin.include_role:
        name: proxmox_storage
      when: (proxmox_storages | default([], true) or proxmox_backup_jobs | default([], true)) | length > 0
