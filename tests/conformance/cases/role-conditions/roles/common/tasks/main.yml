- name: Common
  debug:
