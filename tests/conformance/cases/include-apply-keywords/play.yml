- name: Keywords applied to included tasks
  hosts: all
  gather_facts: false
  tasks:
    - name: Include
      include_tasks:
        file: tasks.yml
        apply:
          ignore_errors: true
          environment: {COLOUR: green}
          vars: {applied: 1}
      vars: {given: 2}
    - name: "Afterwards {{ applied | default('gone') }} {{ given | default('gone') }}"
      debug:
