- include_role: {name: top}
  vars: {size: include}
- assert:
    that:
      - notify == 'no keyword here'
      - role_uuid | length == 36
      - environment == []
      - ansible_play_role_names == ['parent', 'top']
      - ansible_dependent_role_names | sort == ['first', 'second']
