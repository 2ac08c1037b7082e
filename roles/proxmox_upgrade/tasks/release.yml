---
- name: Undo through {{ proxmox_peer }}
  when: not proxmox_is_released
  ignore_errors: true
  block:
    - name: Unset noout, and leave maintenance
      ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
      vars:
        step: upgrade.unset_noout_and_leave_maintenance
        step_host: "{{ proxmox_peer }}"
        step_settings: {upgraded_host: "{{ upgraded_host }}", timeout: "{{ proxmox_query_timeout }}"}

    - name: Note whether that was all
      ansible.builtin.set_fact:
        proxmox_is_released: "{{ proxmox_answer.is_done | default(false) }}"
