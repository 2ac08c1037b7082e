- name: Everybody is rescued
  hosts: all
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - block:
        - name: Break one
          fail:
          when: inventory_hostname == 'n1'
      rescue:
        - name: Rescue
          debug:

- name: Only the host that failed goes on
  hosts: all
  gather_facts: false
  tasks:
    - name: "Hosts {{ ansible_play_hosts }}"
      debug:
