# A task's own connection variables speak of the delegating host.
- hosts: a
  gather_facts: false
  tasks:
    - raw: "true"
      delegate_to: b
      vars: {ansible_connection: "{{ 'local' if inventory_hostname == 'a' else 'no_such_connection' }}"}
