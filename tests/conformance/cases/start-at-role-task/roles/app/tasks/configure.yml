- name: Configure
  debug:
