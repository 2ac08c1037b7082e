- name: Two roles with a handler of the same name
  hosts: all
  gather_facts: false
  roles: [web, db]
  tasks:
    - name: Notify by role name
      debug:
      changed_when: true
      notify: "web : Restart"
  handlers:
    - name: From the play
      debug:
      listen: anything changed
