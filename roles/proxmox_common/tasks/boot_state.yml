---
- name: Find out whether a reboot is needed
  ansible.builtin.command:
    cmd: sh
    stdin: "{{ lookup('ansible.builtin.file', role_path ~ '/../proxmox_common/files/boot-state.sh') }}"
  register: proxmox_boot_query
  changed_when: false
  check_mode: false
