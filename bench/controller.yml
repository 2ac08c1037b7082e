# Templated tasks that never leave the controller. The benchmark repeats them, filling in NUMBER and NODE.
- name: Controller only
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    prefix: lab
    defaults:
      cpu: 2
      memory: 4096
    nodes:
      - name: cp-1
        role: control
      - name: w-1
        role: worker
      - name: w-2
        role: worker
  tasks:
    - name: Name NUMBER
      ansible.builtin.set_fact:
        name_NUMBER: "{{ prefix | upper }}-{{ '%03d' | format(NUMBER) }}-{{ nodes[NODE].name | replace('-', '_') }}"
    - name: Map NUMBER
      ansible.builtin.set_fact:
        map_NUMBER: "{{ defaults | combine({'id': NUMBER, 'workers': nodes | selectattr('role', 'equalto', 'worker') | map(attribute='name') | list}) }}"
    - name: Show NUMBER
      ansible.builtin.debug:
        msg: "{{ name_NUMBER }} {{ map_NUMBER | to_json }}"
    - name: Check NUMBER
      ansible.builtin.assert:
        that:
          - "name_NUMBER is match('LAB-')"
          - map_NUMBER.id == NUMBER
          - map_NUMBER.workers | length == 2
        quiet: true
