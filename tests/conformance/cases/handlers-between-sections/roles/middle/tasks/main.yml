- name: In the role
  debug:
  changed_when: true
  notify: Handler
