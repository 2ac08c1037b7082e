---
- name: Check a secret or setting
  ansible.builtin.assert:
    that: noble_check.met
    success_msg: "{{ noble_check.fine }}"
    fail_msg: "{{ noble_check.problem }}"
