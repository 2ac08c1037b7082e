---
# Copy this to inventory/proxmox.yml, which Git ignores, and put in your hosts' addresses.
# Their settings are in inventory/group_vars/proxmox_hosts.yml.
all:
  hosts:
    # For the later phases of playbooks/deploy.yml.
    localhost:
      ansible_connection: local
  children:
    proxmox_hosts:
      vars:
        ansible_user: root
      hosts:
        pve1:
          ansible_host: 192.0.2.2
        pve2:
          ansible_host: 192.0.2.3
        pve3:
          ansible_host: 192.0.2.4
