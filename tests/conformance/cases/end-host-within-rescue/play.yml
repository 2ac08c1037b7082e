# Leaving from a file within a rescue leaves the rescue unfinished.
- hosts: localhost
  gather_facts: false
  tasks:
    - block:
        - {name: Breaks, fail: {}}
      rescue:
        - import_tasks: leave.yml
