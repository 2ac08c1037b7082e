- hosts: localhost
  gather_facts: false
  tasks:
    - copy: {src: site/., dest: "{{ playbook_dir }}/new"}
    - {shell: find new -type f | sort, register: found}
    - {name: "Seen {{ found.stdout_lines }}", debug: }
