- name: Includes are found beside the file that names them
  hosts: all
  gather_facts: false
  tasks:
    - name: First
      include_tasks: sub/first.yml
    - name: Role
      include_role: {name: app, tasks_from: deep/entry}
