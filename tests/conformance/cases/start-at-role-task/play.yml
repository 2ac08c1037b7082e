- name: Starts inside a role
  hosts: all
  gather_facts: false
  roles: [base, app]
  tasks:
    - name: "Has {{ from_base }}"
      debug:
