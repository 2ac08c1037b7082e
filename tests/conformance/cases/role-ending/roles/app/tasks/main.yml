- name: Change
  debug:
  changed_when: true
  notify: Handler
- name: Leave
  meta: end_role
  when: inventory_hostname == 'n1'
- name: Rest of the role
  debug:
