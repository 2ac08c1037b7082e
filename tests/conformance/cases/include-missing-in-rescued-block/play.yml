# A missing file is a failure in the recap and for later plays, though the rescue runs.
- hosts: all
  gather_facts: false
  tasks:
    - block:
        - {include_tasks: absent.yml, when: "inventory_hostname == 'a'"}
      rescue:
        - {name: Recover, assert: {that: ansible_failed_task is not defined}}
- hosts: all
  gather_facts: false
  tasks:
    - {name: Next play, debug: {}}
