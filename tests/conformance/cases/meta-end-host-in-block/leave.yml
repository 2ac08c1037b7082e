- name: Leave
  meta: end_host
  when: inventory_hostname == 'n1'
- name: Rest of the include
  debug:
