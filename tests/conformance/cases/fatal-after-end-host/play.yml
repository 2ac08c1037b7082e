# A host that has left the play is failed for later plays by another's fatal error.
- hosts: all
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - {meta: end_host, when: "inventory_hostname == 'a'"}
    - block:
        - {name: Breaks, fail: {}}
      rescue:
        - {name: Recover, debug: {}}
- hosts: all
  gather_facts: false
  tasks:
    - {name: Next play, debug: {}}
