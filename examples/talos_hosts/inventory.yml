---
# Replace each 192.0.2.x address with your own; until then, the playbook stops before it dials anything.
talos:
  vars:
    talos_cluster:
      clusterName: homelab
      endpoint: https://192.0.2.11:6443
      talosVersion: v1.12.6
      kubernetesVersion: v1.35.2
    talos_install_disk: /dev/sda
    talos_patches: []
  children:
    talos_control_planes:
      hosts:
        cp1:
          ansible_host: 192.0.2.11
          talos_patches:
            - cluster:
                allowSchedulingOnControlPlanes: true
    talos_workers:
      hosts:
        worker1:
          ansible_host: 192.0.2.21
          talos_install_disk: /dev/nvme0n1
          talos_patches:
            - machine:
                nodeLabels:
                  role: ingress
                  host: "{{ inventory_hostname }}"
