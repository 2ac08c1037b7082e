- name: Third at the top
  debug:
