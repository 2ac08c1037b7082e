---
- name: Read the cluster's status
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/status.yml

- name: Require quorum, and every node online
  ansible.builtin.assert:
    that: proxmox_membership.quorate | int == 1 and offline | length == 0
    fail_msg: >-
      The cluster {{ 'is quorate' if proxmox_membership.quorate | int == 1 else 'has no quorum' }}, and these
      nodes are offline: {{ offline | join(', ') | default('none', true) }}. Repair it before upgrading
      {{ inventory_hostname }}.
    quiet: true
  vars:
    offline: "{{ proxmox_nodes | rejectattr('online') | map(attribute='name') | list }}"
  when: proxmox_membership | length > 0

- name: Check the votes
  ansible.builtin.import_tasks: votes.yml
  when: proxmox_expects_reboot | bool and proxmox_upgrade_reboot | bool and proxmox_nodes | length > 1

- name: Look for Ceph
  ansible.builtin.stat:
    path: /etc/pve/ceph.conf
  register: proxmox_ceph_config

- name: Wait for Ceph
  ansible.builtin.import_tasks: ceph_clean.yml

- name: Read Ceph's flags
  ansible.builtin.command: "{{ proxmox_ceph }} osd dump --format json"
  register: proxmox_ceph_dump
  changed_when: false
  check_mode: false
  when: proxmox_ceph_config.stat.exists

- name: Read the HA status
  ansible.builtin.command: "{{ proxmox_get }} /cluster/ha/status/current {{ proxmox_as_json }}"
  register: proxmox_ha_query
  changed_when: false
  check_mode: false

- name: List the guests
  ansible.builtin.command: "{{ proxmox_get }} /cluster/resources --type vm {{ proxmox_as_json }}"
  register: proxmox_guests_query
  changed_when: false
  check_mode: false

# What the operator set stays set.
- name: Decide which settings to make, and later undo
  ansible.builtin.set_fact:
    proxmox_uses_ha: "{{ uses_ha }}"
    proxmox_sets_maintenance: >-
      {{ uses_ha | bool and ha | selectattr('type', 'eq', 'lrm') | selectattr('node', 'eq', proxmox_node)
         | selectattr('status', 'search', 'maintenance mode') | list | length == 0 }}
    proxmox_sets_noout: >-
      {{ proxmox_ceph_config.stat.exists and 'noout' not in (proxmox_ceph_dump.stdout | from_json).flags.split(',') }}
  vars:
    ha: "{{ proxmox_ha_query.stdout | from_json }}"
    uses_ha: "{{ proxmox_nodes | length > 1 and ha | selectattr('type', 'eq', 'service') | list | length > 0 }}"
