- name: Restart
  debug:
