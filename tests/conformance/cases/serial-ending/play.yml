- name: Ending a batch
  hosts: all
  gather_facts: false
  serial: 2
  tasks:
    - name: End the first batch
      meta: end_batch
      when: "'n1' in ansible_play_batch"
    - name: "Reached by {{ ansible_play_batch }}"
      debug:

- name: Ending the play
  hosts: all
  gather_facts: false
  serial: 1
  tasks:
    - name: Change
      debug:
      changed_when: true
      notify: Handler
    - name: End at the second
      meta: end_play
      when: inventory_hostname == 'n2'
  handlers:
    - name: Handler
      debug:

- name: The next play has everybody
  hosts: all
  gather_facts: false
  tasks:
    - name: "Hosts {{ ansible_play_hosts }}"
      debug:
