- hosts: all
  gather_facts: false
  strategy: host_pinned
  tasks:
    - {name: Breaks, fail: , when: "inventory_hostname == 'a'", run_once: true}
    - {name: Not reached, debug: }
