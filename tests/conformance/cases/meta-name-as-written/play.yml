- hosts: all
  gather_facts: false
  tasks:
    - {name: "{{ 'Task' }}", meta: noop}
    - {name: Notifies, debug: , changed_when: true, notify: first}
  handlers:
    - {name: "{{ 'searched' }}", meta: noop, listen: first}
    - {name: first, debug: }
    - {name: "{{ 'not searched' }}", meta: noop, listen: first}
