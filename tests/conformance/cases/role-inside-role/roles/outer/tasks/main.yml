- name: Include
  include_role: {name: inner}
  vars: {strong: include}
- import_role: {name: inner}
- name: "Back in {{ role_name }} with {{ weak }}"
  debug:
