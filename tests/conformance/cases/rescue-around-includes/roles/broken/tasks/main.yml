- name: Break
  fail:
- name: Not reached
  debug:
