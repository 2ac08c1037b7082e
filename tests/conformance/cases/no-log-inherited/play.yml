- name: Blocks and includes hide results
  hosts: all
  gather_facts: false
  vars: {word: "{{ 'plant' ~ 'ed-secret' }}"}
  tasks:
    - no_log: true
      block:
        - name: Loop
          command: echo {{ word }} {{ item }}
          loop: ["{{ word }}"]
          register: hidden
        - name: Include
          include_tasks: tasks.yml
        - name: Failure
          command: ls /{{ word }}
          ignore_errors: true
    - name: "Still registered {{ hidden.results[0].stdout | length }}"
      debug:
