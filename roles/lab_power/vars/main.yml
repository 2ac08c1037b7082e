---
power_hosts: "{{ groups.proxmox_hosts | default([]) }}"
power_vms: "{{ hostvars[power_hosts[0]].proxmox_vms | default([], true) | map(attribute='name') | list if power_hosts else [] }}"
power_has_cluster: "{{ talos_hostnames | length > 0 }}"
power_host_problems: "{{ power_hosts | map('extract', hostvars) | map(attribute='power_problems', default=[]) | flatten }}"
