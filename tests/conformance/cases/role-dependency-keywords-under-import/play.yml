# The keywords of an imported role's dependency yield to the play's.
- hosts: localhost
  gather_facts: false
  ignore_errors: true
  environment: {FROM: play}
  tasks:
    - import_role: {name: top}
    - {name: Goes on, debug: {}}
