- name: A collection's playbook
  hosts: localhost
  gather_facts: false
  roles: [greeter]
