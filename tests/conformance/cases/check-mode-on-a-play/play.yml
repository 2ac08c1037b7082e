- name: A play that only checks
  hosts: all
  gather_facts: false
  check_mode: true
  roles: [app]
  tasks:
    - name: Real
      copy: {content: x, dest: real}
      check_mode: "{{ 1 == 2 }}"

- name: Afterwards
  hosts: all
  gather_facts: false
  tasks:
    - name: "Made {{ ['folder', 'real'] | select('exists') | list }}, {{ ansible_check_mode }}"
      debug:
