- name: Handlers arrive with the role
  hosts: all
  gather_facts: false
  tasks:
    - name: Include
      include_role: {name: app, handlers_from: other}
      when: inventory_hostname == 'n2'
    - name: Notify after the include
      debug:
      changed_when: true
      notify: Restart app
  handlers:
    - name: From the play
      debug:
      listen: app changed
