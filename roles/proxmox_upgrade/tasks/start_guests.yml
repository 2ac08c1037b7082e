---
# HA and `onboot` start the others, in the order that the operator chose.
- name: Read the settings of the guests that were running
  ansible.builtin.command: >-
    {{ proxmox_get }} /nodes/{{ proxmox_node }}/{{ item.type }}/{{ item.vmid }}/config {{ proxmox_as_json }}
  loop: "{{ proxmox_guests | rejectattr('hastate', 'defined') | list }}"
  loop_control:
    label: "{{ item.vmid }}"
  register: proxmox_guest_configs
  changed_when: false

- name: Start those without onboot
  ansible.builtin.command: >-
    timeout {{ proxmox_upgrade_settle_timeout | int }}
    pvesh create /nodes/{{ proxmox_node }}/{{ item.item.type }}/{{ item.item.vmid }}/status/start
  loop: "{{ proxmox_guest_configs.results }}"
  loop_control:
    label: "{{ item.item.vmid }}"
  changed_when: true
  when: (item.stdout | from_json).onboot | default(0) | int == 0
