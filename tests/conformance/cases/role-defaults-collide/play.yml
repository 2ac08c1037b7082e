- name: Each role prefers its own defaults and variables
  hosts: all
  gather_facts: false
  roles: [one, two]
  tasks:
    - name: "The play has {{ weak }} {{ strong }}"
      debug:
