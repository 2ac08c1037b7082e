- name: The limit narrows plays but not groups
  hosts: all
  gather_facts: false
  tasks:
    - name: "Play {{ ansible_play_hosts_all }}, group {{ groups.nodes }}, limit {{ ansible_limit }}"
      debug:
    - name: Add
      add_host: {name: "{{ item }}", groups: new}
      loop: [added, outside]
    - name: Group
      group_by: {key: "kind {{ inventory_hostname }}", parents: kinds}

- name: New groups
  hosts: new:kinds
  gather_facts: false
  tasks:
    - name: "Play {{ ansible_play_hosts }}, first in {{ group_names }}, n3 in {{ hostvars.n3.group_names }}"
      debug:

- name: Outside the limit
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Not reached
      debug:
