- name: Names
  set_fact: {names: "{{ [role_name, ansible_role_name, ansible_collection_name] }}"}
  changed_when: true
  notify: ["greeter : Short", "lab.tools.greeter : Full"]
