- name: The flag forces handlers
  hosts: all
  gather_facts: false
  tasks:
    - name: Change
      debug:
      changed_when: true
      notify: Handler
    - name: Break one
      fail:
      when: inventory_hostname == 'n1'
    - name: The other carries on
      debug:
  post_tasks:
    - name: Afterwards
      debug:
  handlers:
    - name: Handler
      debug:
