- name: Handler
  debug:
