# Set to false, private_role_vars makes included roles public too.
- hosts: localhost
  gather_facts: false
  tasks:
    - include_role: {name: app}
    - assert: {that: colour == 'red'}
