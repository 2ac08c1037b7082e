- name: Roles run again for each batch
  hosts: all
  gather_facts: false
  serial: "{{ width }}"
  roles: [app, app]
  tasks:
    - name: Once a batch
      set_fact: {leader: "{{ inventory_hostname }}"}
      run_once: true

- name: Afterwards
  hosts: n1
  gather_facts: false
  tasks:
    - name: "Leaders {{ groups.all | map('extract', hostvars, 'leader') | list }}"
      debug:
