# A block in a handler's included file only lends its keywords.
- hosts: localhost
  gather_facts: false
  tasks:
    - {name: Touch, debug: {}, changed_when: true, notify: Reload}
  handlers:
    - {name: Reload, include_tasks: reload.yml}
