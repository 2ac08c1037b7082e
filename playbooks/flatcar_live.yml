---
# Network-boots Flatcar machines into a Kubernetes cluster, installed or live.
#
#   rplay -i inventory/flatcar.yml playbooks/flatcar_live.yml            everything
#   rplay -i inventory/flatcar.yml playbooks/flatcar_live.yml -t STAGE   matchbox, deliver or bootstrap
- name: Flatcar - require machines
  hosts: localhost
  connection: local
  gather_facts: false
  tags: [always]
  tasks:
    - name: Require a controller
      ansible.builtin.assert:
        that: groups.flatcar_controllers | default([]) | length > 0
        fail_msg: The group flatcar_controllers is empty. Copy inventory/flatcar.example.yml, and pass the copy with -i.
        quiet: true

- name: Flatcar - boot the machines and start the cluster
  hosts: flatcar_controllers:flatcar_workers
  gather_facts: false
  any_errors_fatal: true
  roles:
    - flatcar
