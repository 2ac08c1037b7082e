- name: Handlers notify handlers
  hosts: all
  gather_facts: false
  tasks:
    - name: Start
      debug:
      changed_when: true
      notify: Second
    - name: Flush
      meta: flush_handlers
    - name: Between the flushes
      debug:
  handlers:
    - name: First
      debug:
    - name: Second
      debug:
      changed_when: true
      notify: [First, Third]
    - name: Third
      debug:
      changed_when: true
      notify: Fourth
      when: inventory_hostname == 'n1'
    - name: Fourth
      debug:
