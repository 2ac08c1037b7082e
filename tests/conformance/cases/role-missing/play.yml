- name: Nothing runs when a later play names a missing role
  hosts: all
  gather_facts: false
  tasks:
    - name: Not reached
      debug:

- name: Broken
  hosts: all
  gather_facts: false
  roles: [absent_role]
