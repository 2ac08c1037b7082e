- name: A rescued failure is not fatal
  hosts: all
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - block:
        - name: Break one
          fail:
          when: inventory_hostname == 'n2'
        - name: Rest of the block
          debug:
      rescue:
        - name: Rescue
          debug:
    - name: "Hosts {{ ansible_play_hosts }}"
      debug:
    - block:
        - name: Break for good
          fail:
          when: inventory_hostname == 'n1'
        - name: Not reached
          debug:
      always:
        - name: Always
          debug:
    - name: Not reached either
      debug:
