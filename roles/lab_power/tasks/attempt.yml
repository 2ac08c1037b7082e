---
# Runs the host's step `power_step`, and notes its failure in power_problems.
- name: Attempt a step
  block:
    - name: Run it
      ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
      vars:
        step: power.{{ power_step }}
  rescue:
    - name: Note the problem
      ansible.builtin.set_fact:
        power_problems: "{{ power_problems | default([]) + [ansible_failed_result.msg] }}"
