- name: A flushed handler fails inside a block
  hosts: all
  gather_facts: false
  tasks:
    - block:
        - name: Change
          debug:
          changed_when: true
          notify: Breaks
        - name: Flush
          meta: flush_handlers
        - name: After the flush
          debug:
      rescue:
        - name: Rescued
          debug:
      always:
        - name: Always
          debug:
    - name: Both carry on
      debug:
  handlers:
    - name: Breaks
      fail:
      when: inventory_hostname == 'n1'
