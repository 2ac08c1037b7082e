- name: Rescued hosts do not count
  hosts: all
  gather_facts: false
  max_fail_percentage: 25
  tasks:
    - block:
        - name: Break most
          fail:
          when: inventory_hostname != 'n4'
      rescue:
        - name: Rescue
          debug:
    - name: Exactly the limit
      fail:
      when: inventory_hostname == 'n1'
    - name: Still running
      debug:
      changed_when: true
      notify: Handler
    - name: Over the limit
      fail:
      when: inventory_hostname == 'n2'
    - name: Not reached
      debug:
  handlers:
    - name: Handler
      debug:
