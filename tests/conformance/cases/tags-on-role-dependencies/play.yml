- name: Dependencies inherit tags
  hosts: all
  gather_facts: false
  roles:
    - {role: db, tags: db}
    - {role: web, tags: web}
