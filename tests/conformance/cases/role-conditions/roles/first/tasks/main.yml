- name: First
  debug:
