---
proxmox_step_settings:
  user: "{{ proxmox_token_user }}"
  days: "{{ proxmox_token_days }}"
  stored_id: "{{ proxmox_stored_id }}"
  uses_pci: "{{ proxmox_vm_wishes | selectattr('pci', 'defined') | list | length > 0 }}"
  uses_start_order: "{{ proxmox_vm_wishes | selectattr('start_order', 'defined') | list | length > 0 }}"
proxmox_vm_wishes: "{{ proxmox_vms | default([], true) + [proxmox_vm_defaults | default({}, true)] }}"
