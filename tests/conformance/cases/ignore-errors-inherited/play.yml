- name: Who ignores what
  hosts: all
  gather_facts: false
  ignore_errors: true
  tasks:
    - name: Ignored by the play
      fail:
    - block:
        - name: Ignored, so not rescued
          fail:
        - name: Not ignored on n1
          fail:
          ignore_errors: "{{ inventory_hostname != 'n1' }}"
      rescue:
        - name: Rescue
          debug:
    - name: Undefined argument
      debug: {msg: "{{ nowhere }}"}
    - ignore_errors: false
      block:
        - name: Counts
          fail:
          when: inventory_hostname == 'n2'
    - name: "Survivors {{ ansible_play_hosts }}"
      debug:
