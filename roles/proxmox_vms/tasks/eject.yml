---
# For the Talos phase, once the chosen nodes run from their disks.
- name: Eject the ISO
  rplay.proxmox.eject: "{{ proxmox_vm_agents | combine({'names': names}) }}"
  vars:
    installed: "{{ talos_applied.nodes | map(attribute='address') | list }}"
    names: >-
      {{ talos_cluster.nodes | selectattr('address', 'in', installed) | map(attribute='hostname')
         | select('in', proxmox_vm_agents.names) | list }}
  when: proxmox_has_login and names | length > 0
