# A handler keeps its templated name for the next batch.
- hosts: all
  gather_facts: false
  serial: 1
  tasks:
    - {name: Touch, debug: {}, changed_when: true, notify: Restart}
  handlers:
    - {name: "{{ 'Log' }}", debug: {}, listen: Restart}
    - block:
        - {name: Restart, debug: {}}
        - {name: Log, debug: {}, listen: Restart}
