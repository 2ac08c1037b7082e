- name: Configure
  debug:
  changed_when: true
  notify: app changed
