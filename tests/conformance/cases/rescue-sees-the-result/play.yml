- name: What a rescue knows
  hosts: all
  gather_facts: false
  tasks:
    - block:
        - name: Exit with three
          command: sh -c 'echo out; exit 3'
          register: own
      rescue:
        - name: "Code {{ ansible_failed_result.rc }}, {{ own.stdout }}, {{ ansible_failed_task.action }}, {{ own is failed }}"
          debug:
    - block:
        - name: Fail in a loop
          fail:
          when: item == 2
          loop: [1, 2, 3]
      rescue:
        - name: "Items {{ ansible_failed_result.results | map(attribute='failed', default=false) | list }}"
          debug:
    - block:
        - name: Undefined condition
          debug:
          when: nowhere
      rescue:
        - name: "Rescued from {{ ansible_failed_task.name }}"
          debug:
