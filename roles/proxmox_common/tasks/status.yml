---
- name: Read the cluster's status
  ansible.builtin.command: "{{ proxmox_get }} /cluster/status {{ proxmox_as_json }}"
  register: proxmox_status_query
  changed_when: false
  check_mode: false
