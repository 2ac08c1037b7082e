- name: Included one
  debug:
- name: Included two
  debug:
  changed_when: true
  notify: Notified from the include
