---
# Forms the cluster that proxmox_cluster_name names. Without a name, it does nothing.
- name: Proxmox - check every host, and create the cluster
  hosts: "{{ proxmox_play_hosts | default('proxmox_hosts') }}"
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Create the cluster
      ansible.builtin.include_role:
        name: proxmox_cluster
        tasks_from: create
      when: proxmox_cluster_name | default('', true) | string != ''

- name: Proxmox - join the cluster, one host at a time
  hosts: "{{ proxmox_play_hosts | default('proxmox_hosts') }}"
  gather_facts: false
  any_errors_fatal: true
  serial: 1
  tasks:
    - name: Join the cluster
      ansible.builtin.include_role:
        name: proxmox_cluster
        tasks_from: member
      when: proxmox_cluster_name | default('', true) | string != ''
