---
status_hosts: "{{ groups.proxmox_hosts | default([]) }}"
status_has_vms: "{{ status_hosts | length > 0 and hostvars[status_hosts[0]].proxmox_vms | default([], true) | length > 0 }}"
# The platform can also be on a cluster that the site did not make.
status_has_kubernetes: "{{ talos_cluster.nodes is defined or noble_kubeconfig | default(noble_talos_kubeconfig) is file }}"
