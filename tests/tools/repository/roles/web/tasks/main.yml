- name: Build
  debug: {msg: "built\non {{ inventory_hostname }}"}
  changed_when: true
  notify: [Restart, topic]
