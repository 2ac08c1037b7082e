- name: Skipped tags and roles
  hosts: all
  gather_facts: false
  roles:
    - {role: app, tags: slow}
  tasks:
    - name: Included
      include_role: {name: app}
    - name: Applied
      include_role: {name: app, apply: {tags: slow}}
    - name: Imported
      import_role: {name: app}
      tags: slow
    - name: "Skipping {{ ansible_skip_tags | sort }} and running {{ ansible_run_tags | list }}"
      debug:
