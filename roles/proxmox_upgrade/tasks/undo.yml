---
- name: Undo through {{ proxmox_peer }}
  when: proxmox_sets_maintenance | bool or proxmox_sets_noout | bool
  ignore_unreachable: true
  ignore_errors: true
  vars:
    # The inventory may hold hosts of other clusters, whose flags are none of this run's business.
    peer_status: "{{ proxmox_peer_query.stdout | from_json if proxmox_peer_query.rc | default(1) == 0 else [] }}"
    is_member: >-
      {{ proxmox_peer == inventory_hostname and peer_status | length > 0
         or proxmox_membership | length > 0
         and [proxmox_membership.name, proxmox_node] | difference(peer_status | map(attribute='name')) | length == 0 }}
  block:
    - name: Read the status on {{ proxmox_peer }}
      ansible.builtin.command: "{{ proxmox_get }} /cluster/status {{ proxmox_as_json }}"
      delegate_to: "{{ proxmox_peer }}"
      register: proxmox_peer_query
      changed_when: false

    - name: Unset Ceph's noout
      ansible.builtin.command: "{{ proxmox_ceph }} osd unset noout"
      delegate_to: "{{ proxmox_peer }}"
      register: proxmox_unflagging
      changed_when: true
      when: is_member | bool and proxmox_sets_noout | bool

    - name: Leave HA maintenance
      ansible.builtin.command: "{{ proxmox_maintenance }} disable {{ proxmox_node }}"
      delegate_to: "{{ proxmox_peer }}"
      register: proxmox_releasing
      changed_when: true
      when: is_member | bool and proxmox_sets_maintenance | bool

    - name: Note what is left to undo
      ansible.builtin.set_fact:
        proxmox_sets_noout: "{{ proxmox_sets_noout | bool and proxmox_unflagging.rc | default(1) != 0 }}"
        proxmox_sets_maintenance: "{{ proxmox_sets_maintenance | bool and proxmox_releasing.rc | default(1) != 0 }}"
