- name: A failure inside always
  hosts: all
  gather_facts: false
  tasks:
    - block:
        - block:
            - name: Fine
              debug:
          rescue:
            - name: Own rescue is not used
              debug:
          always:
            - name: Always breaks
              fail:
              when: inventory_hostname == 'n2'
            - name: Rest of always
              debug:
      rescue:
        - name: Outer rescue
          debug:
    - block:
        - block:
            - name: No rescue here
              fail:
              when: inventory_hostname == 'n1'
          always:
            - name: Inner always
              debug:
      always:
        - name: Outer always
          debug:
    - name: "Survivors {{ ansible_play_hosts }}"
      debug:
