- name: Plain
  debug:
- name: Wanted
  debug:
  tags: wanted
- name: Never
  debug:
  tags: never
