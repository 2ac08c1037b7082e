---
# Deletes the site's VMs that have a name in `proxmox_delete_names`. With `proxmox_only_lists`, it changes nothing.
# Sets proxmox_deletion: `deleted` (name, vmid, node, running, disks), the `absent` names, and the `spared` guests.
- name: Require a login to the Proxmox API
  ansible.builtin.assert:
    that: proxmox_has_login
    fail_msg: The site has no API token. Run playbooks/proxmox_token.yml, or give proxmox_api a login.
    quiet: true

- name: "{{ 'Find' if proxmox_only_lists | default(false) else 'Delete' }} the VMs"
  rplay.proxmox.delete:
    api: "{{ proxmox_api_access }}"
    names: "{{ proxmox_delete_names | unique | list }}"
    tag: "{{ proxmox_vm_tag }}"
  check_mode: "{{ ansible_check_mode or proxmox_only_lists | default(false) }}"
  changed_when: proxmox_deletion.deleted | default([]) | length > 0 and not proxmox_only_lists | default(false)
  register: proxmox_deletion
