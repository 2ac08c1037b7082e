---
# Sets talos_cluster if one of `guests` may be a Talos node. Otherwise it needs neither Talos nor rplay.
- name: Take over the Talos settings that were made for this machine
  ansible.builtin.set_fact: {"{{ item }}": "{{ hostvars.localhost[item] }}"}
  loop: "{{ hostvars.localhost | select('match', 'noble_talos_') | list }}"
  when: hostvars.localhost[item] is defined

- name: Read the talconfig
  ansible.builtin.include_role:
    name: talos_bootstrap
    tasks_from: outline

- name: Reach the Talos cluster
  ansible.builtin.include_role:
    name: talos_bootstrap
    tasks_from: talosconfig
    apply:
      delegate_to: localhost
  vars:
    names: "{{ guests | map(attribute='name') | list }}"
    marks: "{{ guests | map(attribute='tags') | flatten | select('match', 'rplay-') | list }}"
    known: "{{ talos_hostnames + proxmox_upgrade_talos_vms | list }}"
  when:
    - talos_hostnames | length > 0
    - >-
      guests | length == 0 or marks | difference(proxmox_upgrade_unguarded_tags) | length > 0
      or names | map('regex_replace', '[.].*', '') | map('lower')
      | intersect(known | map('regex_replace', '[.].*', '') | map('lower')) | length > 0
