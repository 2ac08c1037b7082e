- name: Names and notifications are templates
  hosts: all
  gather_facts: false
  vars: {service: nginx, topics: [one, two]}
  tasks:
    - name: By a templated name
      debug:
      changed_when: true
      notify: Restart {{ service }}
    - name: By a list
      debug:
      changed_when: true
      notify: "{{ topics }}"
    - name: By loop item
      debug:
      changed_when: item == 'b'
      loop: [a, b]
      notify: Looped
    - name: Unchanged
      debug:
      notify: Idle
  handlers:
    - name: "Restart {{ service }}"
      debug:
    - name: Listens to both
      debug:
      listen: [one, two]
    - name: Looped
      debug:
      loop: [1, 2]
    - name: Idle
      debug:
