# In a.zip, pkg/odd has the mode rwSr-Sr--, which Ansible overlooks, and pkg/plain has an ordinary one.
- hosts: localhost
  gather_facts: false
  vars:
    out: "{{ playbook_dir }}/out"
  tasks:
    - file: {path: "{{ out }}", state: directory}
    - unarchive: {src: a.zip, dest: "{{ out }}", extra_opts: [-j], include: [pkg/odd]}
    - {command: ls out, register: left}
    - {name: "Alone {{ left.stdout_lines }}", debug: }
    - unarchive: {src: a.zip, dest: "{{ out }}", extra_opts: [-j], include: [pkg/plain]}
    - unarchive: {src: a.zip, dest: "{{ out }}", extra_opts: [-j]}
    - {command: ls out, register: left}
    - {name: "Together {{ left.stdout_lines }}", debug: }
