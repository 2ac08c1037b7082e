# tasks_from stays within the role's tasks folder.
- hosts: localhost
  gather_facts: false
  tasks:
    - include_role: {name: app, tasks_from: ../../../outside.yml}
