- hosts: localhost
  gather_facts: false
  tasks:
    - fetch: {src: $NAME, dest: ./play.yml, flat: true}
      environment: {NAME: "{{ playbook_dir }}/play.yml"}
      register: fetched
    - {name: "Seen {{ fetched.file }}", debug: }
