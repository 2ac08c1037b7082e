# An import looks beside its file first. An include in a role tries the role and the playbook before that.
- hosts: localhost
  gather_facts: false
  roles: [app]
  tasks:
    - include_tasks: sub/outer.yml
