- name: A failure inside rescue
  hosts: all
  gather_facts: false
  tasks:
    - block:
        - name: Break
          fail:
      rescue:
        - name: Break again
          fail:
          when: inventory_hostname == 'n1'
        - name: Rest of the rescue
          debug:
      always:
        - name: Always
          debug:
    - name: "Survivors {{ ansible_play_hosts }}"
      debug:
