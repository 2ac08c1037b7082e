- hosts: localhost
  gather_facts: false
  tasks:
    - {set_fact: {done: true}, changed_when: true, notify: Reload}
  handlers:
    - {name: Reload, debug: {}}
