- name: Only one host flushes early
  hosts: all
  gather_facts: false
  tasks:
    - name: Change
      debug:
      changed_when: true
      notify: Handler
    - name: Flush
      meta: flush_handlers
      when: inventory_hostname == 'n2'
    - name: Between
      debug:
  handlers:
    - name: Handler
      debug:
