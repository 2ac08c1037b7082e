# The items that did not fail are included.
- hosts: localhost
  gather_facts: false
  tasks:
    - include_tasks: item.yml
      loop: [1, 2]
      when: item == 1 or missing
      ignore_errors: true
