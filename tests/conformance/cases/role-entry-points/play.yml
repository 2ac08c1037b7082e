- name: Other files of a role
  hosts: all
  gather_facts: false
  tasks:
    - name: Chosen files
      include_role: {name: app, tasks_from: other.yml, vars_from: other, defaults_from: other}
    - name: Looped
      include_role: {name: "{{ item }}"}
      loop: [app, app]
    - name: No duplicates
      include_role: {name: app, allow_duplicates: false}
