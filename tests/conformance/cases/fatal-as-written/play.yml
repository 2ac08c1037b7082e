# Any template in any_errors_fatal counts as true.
- hosts: all
  gather_facts: false
  any_errors_fatal: "{{ false }}"
  tasks:
    - {name: Breaks, fail: {}, when: "inventory_hostname == 'a'"}
    - {name: Not reached, debug: {}}
