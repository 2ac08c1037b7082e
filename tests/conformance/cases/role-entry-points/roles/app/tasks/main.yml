- name: "Main has {{ strong }} {{ weak }}"
  debug:
