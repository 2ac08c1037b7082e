- name: Break
  fail:
