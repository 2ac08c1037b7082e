- name: Configure
  debug:
  changed_when: true
  notify: [Restart, anything changed]
