- name: Handlers made of task files
  hosts: all
  gather_facts: false
  tasks:
    - name: Change
      debug:
      changed_when: true
      notify: [Included, Imported two]
  handlers:
    - name: Included
      include_tasks: included.yml
    - import_tasks: imported.yml
    - name: Notified from the include
      debug:
