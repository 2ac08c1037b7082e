---
# The Talos and Kubernetes phases run on the controller. Proxmox hosts are in inventory/proxmox.yml.
all:
  hosts:
    localhost:
      ansible_connection: local
