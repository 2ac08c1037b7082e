- name: Defaults for setup
  hosts: n1
  module_defaults:
    ansible.builtin.setup: {gather_subset: ["!all", "!min", "env"]}
  tasks:
    - name: "Has {{ ansible_facts.env is defined }} {{ ansible_facts.memtotal_mb is defined }}"
      debug:
