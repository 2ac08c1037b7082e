- name: Beside
  include_tasks: second.yml
- import_tasks: third.yml
