- name: Restart app
  assert: {that: port == 80}
