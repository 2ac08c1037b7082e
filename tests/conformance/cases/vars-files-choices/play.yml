- name: Variable files chosen by variables
  hosts: all
  gather_facts: false
  vars: {stage: test, word: play}
  vars_files:
    - "{{ stage }}.yml"
    - [absent.yml, fallback.yml]
    - "{{ inventory_hostname }}.yml"
  tasks:
    - name: "Has {{ word }} {{ second }} {{ own }}"
      debug:
    - name: Each host has its own
      assert: {that: own == inventory_hostname ~ ' file'}
