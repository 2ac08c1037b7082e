- name: A file that includes itself until it succeeds
  hosts: all
  gather_facts: false
  tasks:
    - name: Start
      include_tasks: attempt.yml
    - name: "Took {{ attempts }}"
      debug:
