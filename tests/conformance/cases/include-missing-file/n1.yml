- name: Found
  debug:
