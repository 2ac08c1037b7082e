- name: Failed hosts are forgiven
  hosts: all
  gather_facts: false
  tasks:
    - name: Break
      fail:
      when: inventory_hostname == 'n2'
    - name: Forgive
      meta: clear_host_errors
    - name: "Same play {{ ansible_play_hosts }}"
      debug:

- name: The next play
  hosts: all
  gather_facts: false
  tasks:
    - name: "Next play {{ ansible_play_hosts }}"
      debug:
