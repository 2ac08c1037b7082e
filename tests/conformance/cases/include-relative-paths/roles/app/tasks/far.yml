- name: Far
  debug:
