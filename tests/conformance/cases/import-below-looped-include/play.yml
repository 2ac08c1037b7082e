# An import templates the name of a looped include above it once more, without the host's variables.
- hosts: all
  gather_facts: false
  tasks:
    - {name: By item, include_tasks: "{{ item }}/outer.yml", loop: [a]}
    - {name: By host, include_tasks: "{{ inventory_hostname }}/outer.yml", when: "inventory_hostname == 'a'"}
    - {name: By host in a loop, include_tasks: "{{ inventory_hostname }}/outer.yml", when: "inventory_hostname == 'a'", loop: [1]}
    - {name: Last, debug: }
