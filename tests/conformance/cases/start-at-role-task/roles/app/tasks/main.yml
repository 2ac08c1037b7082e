- name: Install
  debug:
- import_tasks: configure.yml
