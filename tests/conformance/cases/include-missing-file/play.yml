- name: An include that one host cannot find
  hosts: all
  gather_facts: false
  tasks:
    - name: Include
      include_tasks: "{{ inventory_hostname }}.yml"
    - name: "Survivors {{ ansible_play_hosts }}"
      debug:
