- name: Included
  debug: {var: word}
