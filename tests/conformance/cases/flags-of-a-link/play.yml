- hosts: localhost
  gather_facts: false
  tasks:
    - shell: echo a >f; ln -s f link
    - file: {path: "{{ playbook_dir }}/link", follow: false, attributes: -i, modification_time: "200102030405.06"}
      ignore_errors: true
    - lineinfile: {path: "{{ playbook_dir }}/link", line: a, attributes: -i}
      ignore_errors: true
    - {command: date -r f +%Y, register: year}
    - {name: "Dated {{ year.stdout == '2001' }}", debug: }
