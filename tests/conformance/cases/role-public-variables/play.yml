- name: Which roles share their variables
  hosts: all
  gather_facts: false
  tasks:
    - name: "Before {{ [hidden_var, shown_var, imported_var] | map('default', '-') | list }}"
      debug:
    - name: Private
      include_role: {name: hidden}
    - name: Public
      include_role: {name: shown, public: true}
    - import_role: {name: imported}
    - name: "After {{ [hidden_var, shown_var, shown_default, imported_var] | map('default', '-') | list }}"
      debug:

- name: The next play starts clean
  hosts: all
  gather_facts: false
  tasks:
    - name: "Sees {{ [shown_var, imported_var] | map('default', '-') | list }}"
      debug:
