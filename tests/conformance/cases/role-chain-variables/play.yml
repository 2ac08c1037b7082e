# A private role's dependency does not see its sibling's defaults, and a parent's parameter beats an include's vars.
- hosts: localhost
  gather_facts: false
  roles:
    - {role: parent, size: parameter, notify: no keyword here}
