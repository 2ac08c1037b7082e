- name: Second
  debug:
