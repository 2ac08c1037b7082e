- name: Imported
  hosts: all
  gather_facts: false
  vars: {word: own}
  tasks:
    - name: "Sees {{ word }} and {{ beside }} in {{ playbook_dir | basename }}"
      debug:
