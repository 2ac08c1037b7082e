# Only an include's own vars make it a use of its own, and so does the spelling of the name.
- hosts: localhost
  gather_facts: false
  roles: [app, roles/app]
  tasks:
    - include_role: {name: app, allow_duplicates: false}
    - block:
        - include_role: {name: app, allow_duplicates: false}
      vars: {around: 1}
    - include_role: {name: app, allow_duplicates: false, vars_from: no-such-folder}
