---
# The whole way: Proxmox, Talos, the platform, Argo CD. docs/getting-started.md is the guide.
#
#   rplay playbooks/deploy.yml                              from booted Talos nodes
#   rplay -i inventory/proxmox.yml playbooks/deploy.yml     from Proxmox hosts
#   rplay playbooks/deploy.yml -t PHASE                     proxmox, talos, noble or argocd alone
#
# It never upgrades or reboots a Proxmox host; proxmox_upgrade.yml does that.
- name: What an upgrade that broke off left set or stopped
  ansible.builtin.import_playbook: proxmox_recover.yml
  tags: [proxmox]

- name: Proxmox repositories and root's keys
  ansible.builtin.import_playbook: proxmox_prepare.yml
  tags: [proxmox]

- name: Proxmox cluster, if it has a name
  ansible.builtin.import_playbook: proxmox_cluster.yml
  tags: [proxmox]

- name: Proxmox storage and backup jobs, if any are declared
  ansible.builtin.import_playbook: proxmox_storage.yml
  tags: [proxmox]

- name: Talos VMs, if any are declared
  ansible.builtin.import_playbook: proxmox_vms.yml
  tags: [proxmox]

- name: Talos
  ansible.builtin.import_playbook: talos_phase_a.yml
  tags: [talos]

# Its tasks carry the tags `noble` and `argocd` themselves.
- name: The platform and Argo CD
  ansible.builtin.import_playbook: noble.yml
