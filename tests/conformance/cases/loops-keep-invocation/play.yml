- name: An item's result holds its arguments
  hosts: n1
  gather_facts: false
  tasks:
    - name: Look
      stat: {path: "{{ item }}.yml"}
      loop: [play]
      register: looked
    - name: Look once
      stat: {path: play.yml}
      register: once
    - name: "Saw {{ looked.results[0].invocation.module_args.path }} {{ once.invocation is defined }}"
      debug:
