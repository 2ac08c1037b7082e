- name: Nested loops through includes
  hosts: all
  gather_facts: false
  tasks:
    - name: Outer
      include_tasks: outer.yml
      loop: "{{ ['a', 'b'] if inventory_hostname == 'n1' else ['b', 'c'] }}"
      loop_control: {loop_var: letter, index_var: place}
    - name: Nothing to loop over
      include_tasks: outer.yml
      loop: []
