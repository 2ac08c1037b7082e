# A block within a block cannot be a handler.
- hosts: localhost
  gather_facts: false
  handlers:
    - block:
        - block:
            - {name: Reload, debug: {}}
