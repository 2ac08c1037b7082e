---
# Brings the declared VMs among `proxmox_power_names` to `proxmox_power_state`, within `proxmox_power_timeout`.
# Sets proxmox_power, which may be a failure: the other VMs and nodes still need their turn.
- name: "{{ {'running': 'Start', 'stopped': 'Shut down', 'stopping': 'Keep HA from restarting'}[proxmox_power_state] }} the VMs"
  rplay.proxmox.power:
    api: "{{ proxmox_api_access | combine({'task_timeout': proxmox_power_timeout | int + 10}) }}"
    names: "{{ proxmox_power_names | select('in', proxmox_vm_agents.names) | list }}"
    tag: "{{ proxmox_vm_tag }}"
    state: "{{ proxmox_power_state }}"
    timeout: "{{ proxmox_power_timeout }}"
  register: proxmox_power
  timeout: "{{ 15 if proxmox_power_state == 'stopping' else 0 }}"
  # The API refuses for a moment after a host has booted.
  until: proxmox_power is success
  retries: "{{ 3 if proxmox_power_state == 'running' and not ansible_check_mode else 0 }}"
  delay: "{{ hostvars[proxmox_first_host].proxmox_poll_interval | default(proxmox_poll_interval) }}"
  ignore_errors: true
  when: proxmox_has_login

- name: Note that there is no login
  ansible.builtin.set_fact:
    proxmox_power:
      failed: true
      msg: The site has no API token for its VMs. Run playbooks/proxmox_token.yml, or give proxmox_api a login.
  when: not proxmox_has_login
