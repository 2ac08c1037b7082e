- name: Quick
  debug:
- name: Slow
  debug:
  tags: slow
- name: Always
  debug:
  tags: always
