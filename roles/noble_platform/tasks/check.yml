---
- name: Work out the conditions
  ansible.builtin.import_tasks: conditions.yml

- name: Require the secrets and settings of the selected components
  ansible.builtin.assert:
    that: problems | length == 0
    fail_msg: "{{ (['Nothing was changed on the cluster.'] + problems) | join('\n') }}"
    quiet: true
  vars:
    problems: "{{ noble_checks | rejectattr('met') | map(attribute='problem') | list }}"
