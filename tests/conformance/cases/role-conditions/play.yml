- name: A dependency that one host skipped runs for it later
  hosts: all
  gather_facts: false
  roles:
    - {role: first, when: inventory_hostname == 'n1'}
    - second
  tasks:
    - name: "Roles {{ ansible_play_role_names }} need {{ ansible_dependent_role_names | unique | sort }}"
      debug:
