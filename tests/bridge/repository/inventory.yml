- hosts: tier_back
  gather_facts: false
  tasks:
    - meta: refresh_inventory
    - import_tasks: save.yml
      vars:
        seen:
          groups: "{{ groups }}"
          hosts: "{{ groups.all | map('extract', hostvars) | map('dict2items')
            | map('selectattr', 'key', 'in', ['address', 'shown', 'label', 'group_names']) | map('items2dict') }}"
