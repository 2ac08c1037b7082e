---
- name: Check the public key files
  ansible.builtin.assert:
    that:
      - item | expanduser is file
      - "'PRIVATE KEY' not in lookup('ansible.builtin.file', item | expanduser)"
    fail_msg: "{{ item }}, in proxmox_root_authorized_key_files, is missing or is a private key. Name a .pub file."
    quiet: true
  loop: "{{ proxmox_root_authorized_key_files }}"

# authorized_keys is a link into /etc/pve, where a cluster shares one file: keep the link, and take turns.
- name: Authorize the keys for root
  ansible.posix.authorized_key:
    user: root
    key: "{{ lookup('ansible.builtin.file', item | expanduser) }}"
    follow: true
    manage_dir: false
  loop: "{{ proxmox_root_authorized_key_files }}"
  throttle: 1
