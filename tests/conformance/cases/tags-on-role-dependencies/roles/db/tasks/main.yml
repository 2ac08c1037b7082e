- name: Database
  debug:
