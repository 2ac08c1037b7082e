# A rescue whose only block the tags leave out rescues nothing.
- hosts: localhost
  gather_facts: false
  tasks:
    - block:
        - {name: Breaks, fail: {}}
      rescue:
        - block:
            - {name: Recover, debug: {}}
          tags: extra
    - {name: Not reached, debug: {}}
