# ansible-core 2.18's answer: whatever prints nothing is empty text, unless it is a bare variable.
- hosts: localhost
  gather_facts: false
  vars:
    nothing: null
    same: "{{ nothing }}"
    no_match: "{{ 'a' | regex_search('b') }}"
    no_turns: "{% for x in [] %}a{% endfor %}"
    remark: "{# remark #}"
    counted: "{% macro m() %}{% endmacro %}{{ m() | length }}"
  tasks:
    - assert:
        that:
          - same is none
          - "[no_match, no_turns, remark] == ['', '', '']"
          - counted | int == 0
          - "'a' | regex_search('b') is none"
