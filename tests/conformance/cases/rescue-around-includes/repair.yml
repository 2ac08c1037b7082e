- name: Repair
  debug:
