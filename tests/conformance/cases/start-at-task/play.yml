- name: Skipped whole
  hosts: all
  gather_facts: false
  tasks:
    - name: First
      debug:

- name: Starts in the middle
  hosts: all
  gather_facts: false
  pre_tasks:
    - name: Before
      debug:
  tasks:
    - name: Includes are not searched
      include_tasks: tasks.yml
    - block:
        - name: Earlier in the block
          debug:
        - name: Second step
          debug:
          changed_when: true
          notify: Handler
      always:
        - name: Always
          debug:
    - name: Third
      debug:
  handlers:
    - name: Handler
      debug:

- name: Runs whole
  hosts: all
  gather_facts: false
  tasks:
    - name: First
      debug:
