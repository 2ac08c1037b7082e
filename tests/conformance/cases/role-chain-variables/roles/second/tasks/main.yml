- assert:
    that:
      - colour is not defined
      - size == 'parameter'
      - ansible_parent_role_names == ['parent']
