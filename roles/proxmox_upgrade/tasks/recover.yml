---
- name: Give this run a name
  ansible.builtin.set_fact:
    proxmox_run: run-{{ 999999999999 | random }}

- name: Look for a record
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
  vars: {step: upgrade.look_for_an_unfinished_upgrade}

- name: Note it
  ansible.builtin.set_fact:
    proxmox_record: "{{ proxmox_answer.record or {} }}"

- name: Report it
  ansible.builtin.debug:
    msg: An upgrade of {{ proxmox_record.host }} broke off, so what it set and stopped is put back first.
  changed_when: true
  when: proxmox_record | length > 0

- name: Put everything back
  ansible.builtin.include_tasks: restore.yml
  vars:
    upgraded_host: "{{ proxmox_record.host if proxmox_record.host in groups.proxmox_hosts else inventory_hostname }}"
  when: proxmox_record | length > 0 and not ansible_check_mode
