---
- name: Read apt's sources
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/sources.yml

- name: Root's keys
  ansible.builtin.import_tasks: keys.yml

- name: Repositories
  ansible.builtin.import_tasks: repositories.yml

- name: Subscription dialog
  ansible.builtin.import_tasks: dialog.yml

- name: Refresh apt's index
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/apt_update.yml
