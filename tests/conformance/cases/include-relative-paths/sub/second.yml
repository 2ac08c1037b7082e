- name: Second in sub
  debug:
