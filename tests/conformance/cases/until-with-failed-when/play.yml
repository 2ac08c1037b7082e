- name: Retries and verdicts
  hosts: all
  gather_facts: false
  tasks:
    - name: Count to three
      shell: echo x >> count; wc -l < count
      register: counted
      failed_when: counted.stdout | int < 3
      retries: 5
      delay: 0
    - name: "Took {{ counted.attempts }}"
      debug:
    - block:
        - name: Never true
          command: "true"
          register: never
          until: false
          retries: 1
          delay: 0
          failed_when: false
        - name: Not rescued
          debug:
      rescue:
        - name: "Rescued with code {{ never.rc }}"
          debug:
    - name: Lists are joined with and
      command: "false"
      register: listed
      failed_when: [listed.rc == 1, false]
      changed_when: [true, listed.rc == 0]
    - name: "Verdict {{ listed.failed }} {{ listed.changed }} {{ listed.failed_when_result }}"
      debug:
