- name: Not loaded
  fail:
  listen: app changed
