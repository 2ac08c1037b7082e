- hosts: localhost
  gather_facts: false
  roles: [own]
  tasks:
    - file: {path: "{{ playbook_dir }}/more/linked", src: ../far, state: link}
    - {include_vars: {dir: more, extensions: ['', yml], ignore_files: "x.yml y.yml"}, register: read}
    - name: "Seen {{ read.ansible_included_var_files | map('relpath', playbook_dir) }} {{ from_role }}"
      debug:
    - {include_vars: {file: more/z.yml, depth: 1}, ignore_errors: true}
    - {include_vars: {dir: only}, ignore_errors: true}
