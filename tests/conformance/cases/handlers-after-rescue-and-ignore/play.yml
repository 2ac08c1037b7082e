- name: Which failures cancel a notification
  hosts: all
  gather_facts: false
  tasks:
    - block:
        - name: Change
          debug:
          changed_when: true
          notify: Before the failure
        - name: Break
          fail:
      rescue:
        - name: Repair
          debug:
          changed_when: true
          notify: From the rescue
    - name: Changed but failed
      debug:
      changed_when: true
      failed_when: true
      ignore_errors: true
      notify: From the ignored
    - notify: From the block
      block:
        - name: Inherits notify
          debug:
          changed_when: true
  handlers:
    - name: Before the failure
      debug:
    - name: From the rescue
      debug:
    - name: From the ignored
      debug:
    - name: From the block
      debug:
