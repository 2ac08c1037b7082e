# A handler that has run counts under its templated name, and so hides a listener of that name.
- hosts: localhost
  gather_facts: false
  tasks:
    - {name: Touch, debug: {}, changed_when: true, notify: Restart}
  handlers:
    - {name: "{{ 'Log' }}", debug: {}, listen: Restart}
    - block:
        - {name: Restart, debug: {}}
        - {name: Log, debug: {}, listen: Restart}
  post_tasks:
    - {name: Touch again, debug: {}, changed_when: true, notify: Restart}
