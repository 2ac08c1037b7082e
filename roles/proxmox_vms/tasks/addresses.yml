---
# For the Talos phase: sets proxmox_vm_addresses, for the chosen nodes that have no address given.
- name: Require a login
  ansible.builtin.import_tasks: login.yml

- name: Ask the guest agents for their addresses
  rplay.proxmox.addresses:
    api: "{{ proxmox_api_access }}"
    names: "{{ names }}"
    tag: "{{ proxmox_vm_tag }}"
    prefer: "{{ talos_cluster.nodes | map(attribute='addresses') | flatten }}"
    timeout: "{{ noble_talos_timeout }}"
  vars:
    chosen: >-
      {{ [noble_talos_nodes] | flatten | select('string') | map('split', ',') | flatten | map('trim') | list
         + [noble_talos_nodes] | flatten | select('mapping') | map('dict2items') | flatten | map(attribute='value') | list }}
    given: "{{ noble_talos_maintenance_addresses | list }}"
    nodes: >-
      {{ talos_cluster.nodes | selectattr('hostname', 'in', proxmox_declared_vms | map(attribute='name') | list)
         | rejectattr('hostname', 'in', given) | rejectattr('address', 'in', given) | list }}
    names: >-
      {{ (nodes | selectattr('hostname', 'in', chosen) | list + nodes | selectattr('address', 'in', chosen) | list)
         | map(attribute='hostname') | unique | list }}
  register: proxmox_vm_addresses
  when: proxmox_has_login and names | length > 0
