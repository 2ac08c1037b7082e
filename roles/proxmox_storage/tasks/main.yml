---
- name: Define storage and backup jobs
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
  vars:
    step: storage.define_storage_and_backup_jobs
    step_settings:
      proxmox_storages: "{{ proxmox_storages | default([], true) }}"
      proxmox_backup_jobs: "{{ proxmox_backup_jobs | default([], true) }}"
    step_is_secret: "{{ proxmox_storages | default([], true) | selectattr('password', 'defined') | list | length > 0 }}"

- name: Report the changes
  ansible.builtin.debug:
    msg: "{{ proxmox_answer.changes | join('; ') }}"
  when: proxmox_answer.changes | length > 0
