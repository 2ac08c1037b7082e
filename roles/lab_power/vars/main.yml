---
power_hosts: "{{ groups.proxmox_hosts | default([]) }}"
power_vms: "{{ hostvars[power_hosts[0]].proxmox_vms | default([], true) | map(attribute='name') | list if power_hosts else [] }}"
# Any sign of one counts, so that a talconfig that is missing or half edited is an error.
power_has_cluster: >-
  {{ talos_hostnames | length > 0 or power_vms | length > 0 or (noble_talos_output_dir ~ '/talosconfig') is file }}
power_host_problems: "{{ power_hosts | map('extract', hostvars) | map(attribute='power_problems', default=[]) | flatten }}"
