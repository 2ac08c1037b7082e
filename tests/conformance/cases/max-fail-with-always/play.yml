# A host with an always section to run does not count against the limit.
- hosts: all
  gather_facts: false
  max_fail_percentage: 0
  tasks:
    - block:
        - {name: Breaks, fail: {}, when: "inventory_hostname == 'a'"}
      always:
        - {name: Clean up, debug: {}}
    - {name: Goes on, debug: {}}
