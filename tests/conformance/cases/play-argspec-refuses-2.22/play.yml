# A named specification fails the hosts whose variables do not meet it, and hides what is no_log.
- hosts: all
  gather_facts: false
  validate_argspec: deploy
  vars: {phrase: correct-horse-battery}
  tasks:
    - debug: {msg: "the phrase is {{ phrase }}"}
