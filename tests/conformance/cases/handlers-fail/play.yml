- name: A handler fails on one host
  hosts: all
  gather_facts: false
  tasks:
    - name: Change
      debug:
      changed_when: true
      notify: [Breaks, Later]
  post_tasks:
    - name: "Survivors {{ ansible_play_hosts }}"
      debug:
  handlers:
    - name: Breaks
      fail:
      when: inventory_hostname == 'n2'
    - name: Later
      debug:
