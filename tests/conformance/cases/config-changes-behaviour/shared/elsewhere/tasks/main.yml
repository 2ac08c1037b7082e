- name: Found through roles_path
  debug:
