# The condition of an import does not reach the play's own handlers.
- import_playbook: inner.yml
  when: done is not defined
  become: false
