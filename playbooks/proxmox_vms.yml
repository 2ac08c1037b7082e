---
# Creates and starts the VMs in proxmox_vms, through the Proxmox API. Without any, it does nothing.
- name: The site's API token
  ansible.builtin.import_playbook: proxmox_token.yml
  vars:
    proxmox_token_is_wanted: "{{ proxmox_vms | default([], true) | length > 0 }}"

- name: Proxmox - create the Talos VMs
  # The work is done on the controller, and only when the inventory has Proxmox hosts.
  hosts: "{{ 'localhost' if groups.proxmox_hosts | default([]) else proxmox_play_hosts | default('proxmox_hosts') }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Create the VMs
      ansible.builtin.include_role:
        name: proxmox_vms
      when: hostvars[groups.proxmox_hosts[0]].proxmox_vms | default([], true) | length > 0
