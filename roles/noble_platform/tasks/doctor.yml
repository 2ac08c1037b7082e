---
# For playbooks/doctor.yml. This changes nothing and needs no cluster.
- name: Select the components
  ansible.builtin.import_tasks: main.yml

- name: Check the addresses
  ansible.builtin.import_tasks: addresses.yml

- name: Check each secret and setting
  ansible.builtin.include_tasks: doctor_check.yml
  loop: "{{ noble_checks }}"
  loop_control:
    loop_var: noble_check
    label: "{{ noble_check.fine }}"

- name: Check Argo CD's repository
  ansible.builtin.include_role:
    name: noble_argocd
    tasks_from: doctor.yml
