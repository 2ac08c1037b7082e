- name: Imported one
  debug:
- name: Imported two
  debug:
