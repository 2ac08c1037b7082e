# Hosts run the items of a looped include in the order of their first mention.
- hosts: all
  gather_facts: false
  tasks:
    - include_tasks: item.yml
      loop: "{{ [1, 2] if inventory_hostname == 'a' else [2, 3, 1] }}"
