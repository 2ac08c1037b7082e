# A later block hides an earlier handler's name. Topics are not templated, nor names after the one that matched.
- hosts: localhost
  gather_facts: false
  tasks:
    - {name: Touch, debug: {}, changed_when: true, notify: [Reload, Restart]}
  handlers:
    - {name: Reload, fail: {}}
    - {name: "{{ 'Log' }}", debug: {}, listen: Restart}
    - {name: Templated topic, fail: {}, listen: "{{ 'Reload' }}"}
    - block:
        - {name: Reload, debug: {}}
        - {name: Restart, debug: {}}
        - {name: Log, debug: {}, listen: Restart}
