# The flushes between sections have the tag always.
- hosts: localhost
  gather_facts: false
  tasks:
    - {name: Touch, debug: {}, changed_when: true, notify: Reload}
  handlers:
    - {name: Reload, debug: {}}
