- hosts: a
  gather_facts: false
  tasks:
    - {name: Visit, raw: "true", delegate_to: "{{ item }}", loop: [far, near]}
