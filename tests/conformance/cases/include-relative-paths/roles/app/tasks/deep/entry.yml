- name: In the same folder
  include_tasks: deep/near.yml
- name: From the role's tasks
  include_tasks: far.yml
