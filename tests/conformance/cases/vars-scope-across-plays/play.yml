- name: Sets variables in every way
  hosts: all
  gather_facts: false
  vars: {from_play: 1}
  tasks:
    - name: Fact
      set_fact: {from_fact: "{{ from_play + 1 }}", shadowed: fact}
    - name: Register
      debug:
      register: from_register
    - name: File
      include_vars: more.yml
    - vars: {from_block: 1, shadowed: block}
      block:
        - name: "Block has {{ from_block }} {{ shadowed }}"
          debug:
          vars: {from_block: task}

- name: Keeps only the host's own
  hosts: n2
  gather_facts: false
  vars: {shadowed: play, base: second}
  tasks:
    - name: "Has {{ [from_play, from_block, from_fact, from_file, shadowed] | map('default', '-') | list }} {{ from_register is defined }}"
      debug:
    - name: "Others see {{ hostvars.n1.from_fact }} {{ hostvars.n1.base | default('no play variables') }}"
      debug:
