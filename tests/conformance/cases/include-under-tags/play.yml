- name: Tags on includes
  hosts: all
  gather_facts: false
  tasks:
    - name: Tagged include
      include_tasks: tasks.yml
      tags: wanted
    - name: Untagged include
      include_tasks: tasks.yml
    - name: Applied
      include_tasks: {file: tasks.yml, apply: {tags: wanted}}
      tags: always
    - tags: wanted
      block:
        - name: Include in a tagged block
          include_tasks: tasks.yml
