# The others run the rescue if the run_once task fails in a file, and only the host that failed learns why.
- hosts: all
  gather_facts: false
  tasks:
    - block:
        - import_tasks: once.yml
      rescue:
        - name: Recover
          assert: {that: "(ansible_failed_task is defined) == (inventory_hostname == 'a')"}
- hosts: all
  gather_facts: false
  tasks:
    - {name: Next play, debug: {}}
