- name: Failures inside and of includes
  hosts: all
  gather_facts: false
  tasks:
    - block:
        - name: Include
          include_tasks: breaks.yml
      rescue:
        - name: Include in the rescue
          include_tasks: repair.yml
    - block:
        - name: Role
          include_role: {name: broken}
      rescue:
        - name: Rescued from the role
          debug:
    - block:
        - name: Undefined name
          include_tasks: "{{ nowhere }}.yml"
      rescue:
        - name: Rescued from the bad include
          debug:
