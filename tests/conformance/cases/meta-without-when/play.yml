# noop ignores its condition, and end_host ignores run_once.
- hosts: all
  gather_facts: false
  tasks:
    - {meta: noop, when: missing}
    - {meta: end_host, run_once: true}
    - {name: Not reached, debug: {}}
