# display_included_hosts hides the line, not the tasks.
- hosts: localhost
  gather_facts: false
  tasks:
    - include_tasks: inner.yml
