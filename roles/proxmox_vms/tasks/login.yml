---
- name: Require a login to the Proxmox API
  ansible.builtin.assert:
    that: proxmox_has_login or ansible_check_mode
    fail_msg: The site has no API token. Run playbooks/proxmox_token.yml, or give proxmox_api a login.
    quiet: true
