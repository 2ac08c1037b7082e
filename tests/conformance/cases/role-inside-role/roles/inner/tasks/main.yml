- name: "In {{ role_name }} at {{ role_path | basename }} under {{ ansible_parent_role_names }} with {{ weak }} {{ strong }} {{ outer_only }} {{ given }}"
  debug:
