- name: In the role
  set_fact: {own: 1}
