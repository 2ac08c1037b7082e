- name: Handlers run after each section
  hosts: all
  gather_facts: false
  pre_tasks:
    - name: Before
      debug:
      changed_when: true
      notify: Handler
  roles: [middle]
  tasks:
    - name: Task
      debug:
      changed_when: true
      notify: Handler
  post_tasks:
    - name: After
      debug:
      changed_when: true
      notify: Handler
  handlers:
    - name: Handler
      debug:
