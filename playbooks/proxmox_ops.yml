---
# From freshly installed hosts to an upgraded cluster. It may reboot them.
- name: Prepare
  ansible.builtin.import_playbook: proxmox_prepare.yml

- name: Upgrade
  ansible.builtin.import_playbook: proxmox_upgrade.yml

- name: Cluster
  ansible.builtin.import_playbook: proxmox_cluster.yml

- name: Storage
  ansible.builtin.import_playbook: proxmox_storage.yml
