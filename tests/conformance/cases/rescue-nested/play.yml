- name: Failures climb through nested blocks
  hosts: all
  gather_facts: false
  tasks:
    - block:
        - block:
            - name: Inner break
              fail:
          rescue:
            - name: Inner rescue breaks
              fail:
          always:
            - name: Inner always
              debug:
        - name: Skipped by the failure
          debug:
      rescue:
        - name: "Outer rescue after {{ ansible_failed_task.name }}"
          debug:
        - block:
            - name: Block inside the rescue
              fail:
          rescue:
            - name: "Rescued after {{ ansible_failed_task.name }}"
              debug:
      always:
        - name: Outer always
          debug:
    - name: Carries on
      debug:
