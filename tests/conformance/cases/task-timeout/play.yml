- name: Tasks that take too long
  hosts: all
  gather_facts: false
  tasks:
    - name: Ignored
      command: sleep 30
      timeout: 1
      register: slow
      ignore_errors: true
    - name: "Failed {{ slow is failed }} after {{ slow.timedout.period }}"
      debug:
    - timeout: 1
      block:
        - name: Inherited
          command: sleep 30
      rescue:
        - name: Quick enough
          command: "true"
          timeout: 60
