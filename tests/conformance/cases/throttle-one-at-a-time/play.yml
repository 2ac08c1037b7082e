- name: Throttled tasks never overlap
  hosts: all
  gather_facts: false
  tasks:
    - name: Hold a lock
      shell: mkdir lock && sleep 0.2 && rmdir lock
      throttle: 1
    - throttle: "{{ 2 - 1 }}"
      block:
        - name: Hold it under the block's throttle
          shell: mkdir lock && sleep 0.2 && rmdir lock
