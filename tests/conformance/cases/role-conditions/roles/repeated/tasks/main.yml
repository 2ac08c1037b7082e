- name: "Repeated with {{ word }}"
  debug:
