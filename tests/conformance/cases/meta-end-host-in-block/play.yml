- name: A host that ends skips always and its handlers
  hosts: all
  gather_facts: false
  tasks:
    - name: Change
      debug:
      changed_when: true
      notify: Handler
    - block:
        - name: Include
          include_tasks: leave.yml
      always:
        - name: "Always on {{ ansible_play_hosts }}"
          debug:
  handlers:
    - name: Handler
      debug:

- name: It is back in the next play
  hosts: all
  gather_facts: false
  tasks:
    - name: "Hosts {{ ansible_play_hosts }}"
      debug:
