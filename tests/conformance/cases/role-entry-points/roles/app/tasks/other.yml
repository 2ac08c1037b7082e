- name: "Other has {{ strong }} {{ weak }}"
  debug:
