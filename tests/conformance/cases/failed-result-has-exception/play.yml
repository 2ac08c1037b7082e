- hosts: all
  gather_facts: false
  ignore_errors: true
  tasks:
    - {name: Fails, fail: , register: failed}
    - {name: Cannot start, debug: {msg: "{{ missing }}"}, register: broken}
    - {name: Is excused, fail: , failed_when: false, register: excused}
    - {name: Loops, fail: , loop: [1], register: looped}
    - name: "{{ [failed, broken, excused, looped, looped.results[0]] | map(attribute='exception', default='none') | join(', ') }}"
      debug:
