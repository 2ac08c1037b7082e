# What counts is the host's own variables, and the loop's earlier items.
- hosts: all
  gather_facts: false
  tasks:
    - {add_host: {name: a, ansible_connection: local}, register: own}
    - {group_by: {key: "{{ item }}"}, loop: [red, blue, red], register: joined}
    - {group_by: {key: red, parents: blue}, register: linked, run_once: true}
    - {group_by: {key: red, parents: blue}, register: again}
    - assert:
        that:
          - own is not defined or own is changed
          - joined.results | map(attribute='changed') | list == [true, true, false]
          - linked is changed and again is not changed
