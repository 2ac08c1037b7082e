- hosts: localhost
  gather_facts: false
  tasks:
    - shell: mkdir out; touch out/f; ln -s f out/link; tar -C out -cf packed.tar f link; rm out/link
    - unarchive: {src: "{{ playbook_dir }}/packed.tar", dest: "{{ playbook_dir }}/out", remote_src: true}
    - unarchive: {src: "{{ playbook_dir }}/packed.tar", dest: "{{ playbook_dir }}/out", remote_src: true, mode: u+r}
      ignore_errors: true
    - {command: ls out, register: left}
    - {name: "Seen {{ left.stdout_lines }}", debug: }
