---
# For playbooks/doctor.yml. This changes nothing and needs no cluster.
- name: Select the components
  ansible.builtin.import_tasks: main.yml

- name: Work out the conditions
  ansible.builtin.import_tasks: conditions.yml

- name: Check each secret and setting
  ansible.builtin.include_tasks: doctor_check.yml
  loop: "{{ noble_checks | default([]) }}"
  loop_control:
    loop_var: noble_check
    label: "{{ noble_check.fine }}"
  when: noble_catalog is success

- name: Check Argo CD's repository
  ansible.builtin.include_role:
    name: noble_argocd
    tasks_from: doctor.yml
