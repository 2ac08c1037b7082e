- name: Run once on either side of a notification
  hosts: all
  gather_facts: false
  tasks:
    - name: Change once
      debug:
      changed_when: true
      notify: Everywhere
      run_once: true
    - name: Change everywhere
      debug:
      changed_when: true
      notify: Once
  handlers:
    - name: Everywhere
      debug:
    - name: Once
      debug:
      run_once: true
