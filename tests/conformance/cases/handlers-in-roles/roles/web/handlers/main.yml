- name: Restart
  debug:
- name: Reload
  debug:
  listen: anything changed
