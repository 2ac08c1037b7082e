- name: "Near with {{ lookup('file', 'note.txt') }}"
  debug:
