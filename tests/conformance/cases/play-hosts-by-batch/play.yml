# The lists keep the inventory's order, forget end_host at the next batch, and take in an added host.
- hosts: all
  gather_facts: false
  order: reverse_inventory
  serial: 1
  tasks:
    - assert: {that: "ansible_play_hosts == ['a', 'b'] and ansible_play_hosts_all == ['a', 'b']"}
    - meta: end_host
- hosts: a
  gather_facts: false
  tasks:
    - add_host: {name: "new:2222"}
      register: added
    - assert:
        that:
          - ansible_play_hosts == ['a', 'new']
          - added.add_host.host_name == 'new' and added.add_host.host_vars.ansible_ssh_port == 2222
