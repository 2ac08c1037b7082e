plugin: ansible.builtin.constructed
use_vars_plugins: true
compose:
  address: inventory_hostname ~ '.' ~ domain
  shown: label | upper
groups:
  second_rack: rack == 2
  owned: owner is defined
keyed_groups:
  - {key: tier, prefix: tier, parent_group: tiers}
