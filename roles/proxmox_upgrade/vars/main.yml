---
proxmox_settle_retries: "{{ proxmox_upgrade_settle_timeout | int // proxmox_seconds_per_poll | int }}"
proxmox_ceph: timeout {{ proxmox_query_timeout | int }} ceph
proxmox_maintenance: timeout {{ proxmox_query_timeout | int }} ha-manager crm-command node-maintenance

proxmox_pending: "{{ proxmox_upgrade_plan.stdout | regex_findall('(?m)^(?:Inst|Remv) ([^ ]+)') }}"
proxmox_boot: "{{ proxmox_boot_query.stdout | from_json }}"
proxmox_needs_reboot: "{{ proxmox_boot.flagged or proxmox_boot.running != proxmox_boot.due }}"
proxmox_has_work: "{{ proxmox_pending | length > 0 or (proxmox_needs_reboot | bool and proxmox_upgrade_reboot | bool) }}"
proxmox_expects_reboot: >-
  {{ proxmox_needs_reboot | bool
     or (not proxmox_boot.pinned and proxmox_pending | select('match', '(proxmox|pve)-kernel-[0-9]') | list | length > 0) }}

# The host's running guests before the upgrade.
proxmox_guests: >-
  {{ proxmox_guests_query.stdout | from_json | selectattr('node', 'eq', proxmox_node)
     | selectattr('status', 'eq', 'running') | list }}
