- name: "Has {{ weak }} {{ strong }}"
  debug:
