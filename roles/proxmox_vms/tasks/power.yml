---
# Brings the declared VMs among `proxmox_power_names` to `proxmox_power_state`, within `proxmox_power_timeout`.
# Sets proxmox_power, which may be a failure: the other VMs and nodes still need their turn.
- name: "{{ 'Start' if proxmox_power_state == 'running' else 'Shut down' }} the VMs"
  rplay.proxmox.power:
    api: "{{ proxmox_api_access | combine({'task_timeout': proxmox_power_timeout | int + 10}) }}"
    names: "{{ proxmox_power_names | select('in', proxmox_vm_agents.names) | list }}"
    tag: "{{ proxmox_vm_tag }}"
    state: "{{ proxmox_power_state }}"
    timeout: "{{ proxmox_power_timeout }}"
  register: proxmox_power
  # The API refuses for a moment after a host has booted.
  until: proxmox_power is success
  retries: "{{ 3 if proxmox_power_state == 'running' and not ansible_check_mode else 0 }}"
  delay: "{{ hostvars[proxmox_first_host].proxmox_poll_interval | default(proxmox_poll_interval) }}"
  ignore_errors: true
