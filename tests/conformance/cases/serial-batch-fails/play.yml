- name: A batch that fails whole ends the run
  hosts: all
  gather_facts: false
  serial: [1, 2]
  tasks:
    - name: Break
      fail:
      when: inventory_hostname in ['n2', 'n3']
    - name: Survived
      debug:

- name: Not reached
  hosts: all
  gather_facts: false
  tasks:
    - name: Not reached
      debug:
