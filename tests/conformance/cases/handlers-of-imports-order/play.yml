# post_tasks are read before tasks, and an inner import before the role around it.
- hosts: localhost
  gather_facts: false
  tasks:
    - import_role: {name: outer}
    - {name: Touch, debug: {}, changed_when: true, notify: changed}
  post_tasks:
    - import_role: {name: late}
    - assert: {that: "ansible_play_role_names == ['late', 'inner', 'outer'] and owner == 'outer'"}
  handlers:
    - {name: Of the play, debug: {}, listen: changed}
