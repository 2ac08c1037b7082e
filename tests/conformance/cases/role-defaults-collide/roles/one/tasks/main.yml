- name: "Has {{ weak }} {{ strong }} {{ only_two }}"
  debug:
