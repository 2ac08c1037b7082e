- name: "Has {{ level }} {{ colour }}"
  debug:
