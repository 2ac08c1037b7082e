- hosts: localhost
  gather_facts: false
  tasks:
    - command: echo {{ item }}
      loop: [1, 2, 3, 4]
      when: count | default(0) != 1
      changed_when: _task.loop_result.results | length == 3
      loop_control: {break_when: _task.result is changed}
      register:
        twice: count * 2
        count: _task.loop_result.results | length
        last: _task.result.stdout ~ item
        whole: _task.polymorphic_result
        constant: 7
    - name: "Seen {{ [twice, last, constant, whole.results | length, whole is changed] }}"
      debug:
    - {debug: , register: {broken: nothing.at_all, sound: _task.result.msg}, ignore_errors: true}
    - {debug: , loop: [1], register: {broken: nothing.at_all}, ignore_errors: true}
    - {debug: , when: false, register: {passed: _task.result is skipped}}
    - {debug: , until: _task.result.attempts == 2, delay: 0, register: {tries: _task.result.attempts}}
    - name: "Seen {{ [broken is defined, sound, passed, tries, _task is defined] }}"
      debug:
