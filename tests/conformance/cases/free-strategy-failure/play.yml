- name: One host fails while the other is free
  hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - name: Break
      fail:
      when: inventory_hostname == 'n1'

- name: Only the survivor goes on
  hosts: all
  gather_facts: false
  strategy: host_pinned
  tasks:
    - name: "Hosts {{ ansible_play_hosts }}"
      debug:
