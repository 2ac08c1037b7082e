# apply is templated when the include runs. Only a looped include_tasks leaves it to the included tasks.
- hosts: localhost
  gather_facts: false
  tasks:
    - include_tasks: {file: inner.yml, apply: {vars: {seen: "{{ step | default('none') }}"}}}
      vars: {case: tasks}
    - include_tasks: {file: inner.yml, apply: {vars: {seen: "{{ step | default('none') }}"}}}
      vars: {case: looped tasks}
      loop: [1]
    - include_role: {name: app, apply: {vars: {seen: "{{ step | default('none') }}"}}}
      vars: {case: role}
    - include_role: {name: app, apply: {vars: {seen: "{{ step | default('none') }}"}}}
      vars: {case: looped role}
      loop: [1]
    - include_tasks: {file: inner.yml, apply: {vars: {seen: "{{ step }}"}}}
      vars: {case: undefined}
      ignore_errors: true
    - include_tasks: {file: inner.yml, apply: {vars: {seen: "{{ step }}"}}}
      vars: {case: looped undefined}
      loop: [1]
      ignore_errors: true
