- name: Leaving a role early
  hosts: all
  gather_facts: false
  roles: [app]
  tasks:
    - name: Again
      include_role: {name: app}
    - name: After the role
      debug:
