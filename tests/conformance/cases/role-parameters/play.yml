- name: Parameters, variables and repeats
  hosts: all
  gather_facts: false
  vars: {level: play}
  pre_tasks:
    - name: Set a fact
      set_fact: {colour: fact}
  roles:
    - {role: app, level: 1, colour: parameter}
    - {role: app, level: 1, colour: parameter}
    - {role: app, vars: {level: 2, colour: variable}}
    - app
    - app
  tasks:
    - name: "Afterwards {{ level }} {{ colour }} {{ size }}"
      debug:
