- hosts: all
  gather_facts: false
  vars:
    seen: "{{ [ansible_facts, group_names, inventory_hostname_short, inventory_hostname, groups.all] }}"
  tasks:
    - {name: "Seen {{ seen }}", debug: }
    - name: "Seen {{ seen }}"
      debug:
      vars: {ansible_facts: {a: 1}, group_names: b, inventory_hostname_short: c, inventory_hostname: d, groups: e}
    - set_fact: {ansible_facts: {set: 1}}
    - {name: "Seen {{ seen }}", debug: }
