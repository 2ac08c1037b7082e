- name: A task that runs once fails for everybody
  hosts: all
  gather_facts: false
  tasks:
    - block:
        - name: Break once
          fail:
          run_once: true
        - name: Rest of the block
          debug:
      rescue:
        - name: Rescue
          debug:
    - name: Break once for good
      fail:
      run_once: true
    - name: Not reached
      debug:
