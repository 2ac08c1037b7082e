# rescuable decides whether a missing role or file fails the task or stops the run.
- hosts: localhost
  gather_facts: false
  tasks:
    - block:
        - include_role: {name: app, tasks_from: absent, rescuable: true}
      rescue:
        - {name: Recover, debug: {}}
    - block:
        - include_role: {name: absent, rescuable: false}
      rescue:
        - {name: Not reached, debug: {}}
