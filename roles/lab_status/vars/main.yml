---
status_hosts: "{{ groups.proxmox_hosts | default([]) }}"
status_has_vms: "{{ status_hosts | length > 0 and hostvars[status_hosts[0]].proxmox_vms | default([], true) | length > 0 }}"
