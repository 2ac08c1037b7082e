---
proxmox_step_settings:
  run: "{{ proxmox_run }}"
  timeout: "{{ proxmox_upgrade_settle_timeout }}"
  migration_timeout: "{{ proxmox_upgrade_migration_timeout }}"
  shutdown_timeout: "{{ proxmox_upgrade_shutdown_timeout }}"
  allow_quorum_loss: "{{ proxmox_upgrade_allow_quorum_loss | bool }}"
  migrate: "{{ proxmox_upgrade_migrate | bool }}"

proxmox_has_work: "{{ proxmox_pending | length > 0 or (proxmox_needs_reboot | bool and proxmox_upgrade_reboot | bool) }}"
proxmox_expects_reboot: >-
  {{ proxmox_upgrade_reboot | bool and (proxmox_needs_reboot | bool
     or (not proxmox_boot.pinned and proxmox_pending | select('match', '(proxmox|pve)-kernel-[0-9]') | list | length > 0)) }}

# The hostnames of the Talos nodes on this host, and of those among them that HA does not move away.
proxmox_talos_nodes: "{{ proxmox_plan.guests | selectattr('hostname', 'defined') | map(attribute='hostname') | unique | list }}"
proxmox_drained_nodes: "{{ proxmox_plan.guests | selectattr('fate', 'eq', 'drain') | map(attribute='hostname') | unique | list }}"
