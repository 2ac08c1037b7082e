- name: Second at the top
  debug:
