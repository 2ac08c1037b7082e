- name: Environments merge from the play to the task
  hosts: all
  gather_facts: false
  environment: {A: play, B: play, C: play, D: play}
  vars: {more: {D: task, E: 5}}
  roles:
    - {role: app, environment: {B: role}}
  tasks:
    - name: "Saw {{ seen.stdout }}, and lookups see {{ lookup('env', 'A') or 'nothing' }}"
      debug:
