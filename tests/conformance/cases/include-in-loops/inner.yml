- name: "At {{ letter }} {{ place }} {{ item }}"
  debug:
