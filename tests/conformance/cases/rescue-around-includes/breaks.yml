- name: Break
  fail:
  when: inventory_hostname == 'n1'
- name: After the break
  debug:
