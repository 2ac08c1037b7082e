# The limit counts only the failures of its own batch.
- hosts: all
  gather_facts: false
  tasks:
    - {name: Breaks, fail: {}, when: "inventory_hostname == 'a'"}
- hosts: all
  gather_facts: false
  max_fail_percentage: 40
  tasks:
    - {name: Breaks too, fail: {}, when: "inventory_hostname == 'b'"}
    - {name: Goes on, debug: {}}
