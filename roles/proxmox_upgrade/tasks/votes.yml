---
# Unlike the API, pvecm counts a QDevice and nodes with several votes.
- name: Count the votes
  ansible.builtin.command: timeout {{ proxmox_query_timeout | int }} pvecm status
  register: proxmox_votes
  changed_when: false
  check_mode: false

- name: Require quorum without this host
  ansible.builtin.assert:
    that: total | int - own | int >= quorum | int or proxmox_upgrade_allow_quorum_loss | bool
    fail_msg: >-
      Rebooting {{ inventory_hostname }} would leave {{ total | int - own | int }} of the {{ quorum }} votes that
      quorum needs. Add a node or a QDevice, or set proxmox_upgrade_allow_quorum_loss to true.
    quiet: true
  vars:
    total: "{{ proxmox_votes.stdout | regex_findall('(?m)^Total votes: +([0-9]+)') | first }}"
    quorum: "{{ proxmox_votes.stdout | regex_findall('(?m)^Quorum: +([0-9]+)') | first }}"
    own: "{{ proxmox_votes.stdout | regex_findall('(?m)^ *0x[0-9a-f]+ +([0-9]+) .*[(]local[)]') | first }}"
