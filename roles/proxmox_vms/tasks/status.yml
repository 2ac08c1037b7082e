---
# Sets proxmox_vm_status.
- name: Read the VMs' states
  rplay.proxmox.status:
    # This waits for no VM that is being created.
    api: "{{ proxmox_api_access | combine({'task_timeout': 0}) }}"
    names: "{{ proxmox_vm_agents.names }}"
    tag: "{{ proxmox_vm_tag }}"
    timeout: "{{ noble_status_timeout }}"
  register: proxmox_vm_status
  when: proxmox_has_login
