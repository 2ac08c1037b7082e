---
- name: Refresh apt's index
  ansible.builtin.apt:
    update_cache: true
    update_cache_retries: 2
    lock_timeout: "{{ proxmox_apt_lock_timeout }}"
  changed_when: false
  when: proxmox_apt_update | bool and not ansible_check_mode
