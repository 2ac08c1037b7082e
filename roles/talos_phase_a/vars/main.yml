---
talos_asks_proxmox: >-
  {{ groups.proxmox_hosts | default([]) | length > 0 and noble_talos_apply_mode != 'secure'
     and hostvars[groups.proxmox_hosts[0]].proxmox_vms | default([], true) | length > 0 }}
