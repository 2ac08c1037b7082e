- name: Loops go on after a failed item
  hosts: all
  gather_facts: false
  tasks:
    - name: Mixed
      command: test {{ item }} != 2
      loop: [1, 2, 3]
      register: mixed
      ignore_errors: true
    - name: "Codes {{ mixed.results | map(attribute='rc') | list }}, {{ mixed is failed }}, {{ mixed is changed }}, {{ mixed.msg }}"
      debug:
    - name: Not a list
      debug:
      loop: text
      ignore_errors: true
    - name: Undefined but skipped
      debug:
      loop: "{{ nowhere }}"
      when: nowhere is defined
    - name: Every item skipped
      debug:
      loop: [1, 2]
      when: false
      register: skipped
    - name: "Skipped {{ skipped is skipped }} {{ skipped.results | length }}"
      debug:
    - name: One item is undefined
      debug: {msg: "{{ item.name }}"}
      loop: [{name: a}, {}, {name: c}]
      register: partly
      ignore_errors: true
    - name: "Failed {{ partly is failed }}"
      debug:
    - name: Undefined
      debug:
      loop: "{{ nowhere }}"
