---
proxmox_master: "{{ proxmox_cluster_master | default(groups.proxmox_hosts[0], true) }}"
proxmox_pvecm: [timeout, --kill-after=10, "{{ proxmox_cluster_join_timeout | string }}", pvecm]
proxmox_link_options: >-
  {{ range(8) | map('string') | map('regex_replace', '^', '--link') | zip(proxmox_cluster_links) | flatten }}

proxmox_master_status: "{{ proxmox_master_query.stdout | from_json }}"
proxmox_master_membership: "{{ proxmox_master_status | selectattr('type', 'eq', 'cluster') | first | default({}) }}"
proxmox_master_nodes: "{{ proxmox_master_status | selectattr('type', 'eq', 'node') | list }}"
proxmox_master_node: "{{ proxmox_master_nodes | selectattr('local') | first }}"
