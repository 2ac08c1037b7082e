- name: Blocks, includes and handlers without the barrier
  hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - name: Change
      debug:
      changed_when: true
      notify: Handler
    - block:
        - name: Include
          include_tasks: breaks.yml
      rescue:
        - name: Rescue
          debug:
      always:
        - name: Always
          debug:
    - name: Role
      include_role: {name: app}
  handlers:
    - name: Handler
      debug:
