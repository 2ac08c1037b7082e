---
# The whole way: Proxmox, Talos, the platform, Argo CD.
#
#   rplay playbooks/deploy.yml                              from booted Talos nodes
#   rplay -i inventory/proxmox.yml playbooks/deploy.yml     from Proxmox hosts
#   rplay playbooks/deploy.yml -t PHASE                     proxmox, talos, noble or argocd alone
#
# It never upgrades or reboots a Proxmox host; proxmox_upgrade.yml does that.
- name: Proxmox - the inventory
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Refuse -t proxmox without hosts
      ansible.builtin.assert:
        that: groups.proxmox_hosts | default([]) | length > 0
        fail_msg: >-
          The inventory has no Proxmox hosts, so -t proxmox has nothing to work on. List them in the group
          proxmox_hosts, as inventory/proxmox.example.yml does, and pass -i inventory/proxmox.yml.
        quiet: true
      tags: [never, proxmox]

- name: What an upgrade that broke off left set or stopped
  ansible.builtin.import_playbook: proxmox_recover.yml
  tags: [proxmox]
  # A site may do without Proxmox. This pattern then matches nothing, and causes no warning.
  vars: &hosts_if_any
    proxmox_play_hosts: "{{ 'proxmox_hosts' if 'proxmox_hosts' in groups else '!all' }}"

- name: Proxmox repositories and root's keys
  ansible.builtin.import_playbook: proxmox_prepare.yml
  tags: [proxmox]
  vars: *hosts_if_any

- name: Proxmox cluster, if it has a name
  ansible.builtin.import_playbook: proxmox_cluster.yml
  tags: [proxmox]
  vars: *hosts_if_any

- name: Proxmox storage and backup jobs, if any are declared
  ansible.builtin.import_playbook: proxmox_storage.yml
  tags: [proxmox]
  vars: *hosts_if_any

- name: Talos VMs, if any are declared
  ansible.builtin.import_playbook: proxmox_vms.yml
  tags: [proxmox]
  vars: *hosts_if_any

- name: Talos
  ansible.builtin.import_playbook: talos_phase_a.yml
  tags: [talos]

# Its tasks carry the tags `noble` and `argocd` themselves.
- name: The platform and Argo CD
  ansible.builtin.import_playbook: noble.yml
