- hosts: localhost
  gather_facts: false
  tasks:
    - {shell: 'printf "a\377b"', register: printed, ignore_errors: true}
    - assert: {that: printed.stdout is undefined}
