- name: Second in the include
  debug:
