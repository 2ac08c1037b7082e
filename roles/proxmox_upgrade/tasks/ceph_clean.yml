---
- name: Wait until every Ceph placement group is clean
  ansible.builtin.command: "{{ proxmox_ceph }} status --format json"
  register: proxmox_ceph_status
  until: >-
    proxmox_ceph_status.rc | default(1) == 0
    and (proxmox_ceph_status.stdout | from_json).pgmap.pgs_by_state | default([])
    | rejectattr('state_name', 'match', 'active[+]clean') | list | length == 0
  retries: "{{ proxmox_settle_retries }}"
  delay: "{{ proxmox_poll_interval }}"
  changed_when: false
  check_mode: false
  when: proxmox_ceph_config.stat.exists
