- name: In the role
  debug:
