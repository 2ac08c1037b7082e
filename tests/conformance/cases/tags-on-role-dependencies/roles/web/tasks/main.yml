- name: Web
  debug:
