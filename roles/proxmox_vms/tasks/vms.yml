---
- name: Find the VMs that exist
  rplay.proxmox.vm_info: "{{ proxmox_vm_agents }}"
  register: proxmox_existing

- name: Require an install disk that cannot be mistaken
  ansible.builtin.assert:
    that: proxmox_vm_entry.installDiskSelector is defined or proxmox_vm_entry.installDisk is not match('/dev/sd')
    fail_msg: >-
      {{ proxmox_vm.name }} has several disks, so {{ proxmox_vm_entry.installDisk | default('') }} may be any of them,
      and only the first boots. In the talconfig, replace its installDisk with
      `installDiskSelector: {wwid: "naa.572706c*00"}`.
    quiet: true
  loop: "{{ proxmox_new_vms }}"
  loop_control:
    loop_var: proxmox_vm
    label: "{{ proxmox_vm.name }}"
  vars:
    disks: "{{ proxmox_vm_settings.disks | default([]) }}"
  when: "(',' in disks) if disks is string else [disks] | flatten | length > 1"

- name: Download the ISO for the new VMs
  rplay.proxmox.iso:
    api: "{{ proxmox_api_access }}"
    node: "{{ proxmox_vm_settings.node }}"
    storage: "{{ proxmox_vm_settings.iso_storage }}"
    url: "{{ proxmox_vm_talos.iso_url }}"
    filename: "{{ proxmox_vm_iso }}"
    checksum: "{{ proxmox_vm_settings.iso_checksum | default(omit) }}"
  loop: "{{ proxmox_new_vms }}"
  loop_control:
    loop_var: proxmox_vm
    label: "{{ proxmox_vm.name }}"

- name: Create and start the VMs
  rplay.proxmox.vm: "{{ proxmox_vm_arguments }}"
  loop: "{{ proxmox_declared_vms }}"
  loop_control:
    loop_var: proxmox_vm
    label: "{{ proxmox_vm.name }}"
  register: proxmox_adjusted

- name: Say how to restart them
  ansible.builtin.debug:
    msg: "{{ proxmox_outdated_vms | map(attribute='name') | join(', ') }}: to restart one at a time, pass -e proxmox_vm_restart=true"
  when: proxmox_outdated_vms | length > 0 and not proxmox_restarts

- name: Restart the VMs whose changes need it
  when: proxmox_restarts
  block:
    - name: Finish a restart that broke off
      ansible.builtin.include_role:
        name: talos_bootstrap
        tasks_from: maintenance
      vars:
        talos_state: in_service
        talos_names: "{{ proxmox_existing.vms | list }}"
      when: proxmox_existing.vms | length > 0

    - name: Restart one
      ansible.builtin.include_tasks: restart.yml
      loop: "{{ proxmox_outdated_vms }}"
      loop_control:
        loop_var: proxmox_vm
        label: "{{ proxmox_vm.name }}"
