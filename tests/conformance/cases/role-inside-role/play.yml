- name: Roles that include roles
  hosts: all
  gather_facts: false
  roles:
    - {role: outer, given: parameter}
