---
# This role runs on localhost, and takes its settings from the first Proxmox host's variables.
# inventory/group_vars/proxmox_hosts.yml describes them.
proxmox_first_host: "{{ groups.proxmox_hosts[0] }}"
proxmox_api_address: "{{ hostvars[proxmox_first_host].ansible_host | default(proxmox_first_host) }}"
proxmox_api_access: >-
  {{ {'url': 'https://' ~ ('[%s]' if ':' in proxmox_api_address else '%s') | format(proxmox_api_address) ~ ':8006'}
     | combine(hostvars[proxmox_first_host].proxmox_api | default({}, true)) }}
proxmox_declared_vms: "{{ hostvars[proxmox_first_host].proxmox_vms }}"
proxmox_declared_defaults: "{{ hostvars[proxmox_first_host].proxmox_vm_defaults | default({}, true) }}"
proxmox_vm_tag: rplay-{{ talos_cluster.cluster_name | lower | regex_replace('[^a-z0-9_.-]', '-') }}
proxmox_vm_agents:
  api: "{{ proxmox_api_access }}"
  names: "{{ proxmox_declared_vms | map(attribute='name') | list }}"
  tag: "{{ proxmox_vm_tag }}"

# These follow from the loop variable proxmox_vm.
proxmox_vm_settings: "{{ {'iso_storage': 'local'} | combine(proxmox_declared_defaults, proxmox_vm) }}"
proxmox_vm_talos: "{{ talos_cluster.nodes | selectattr('hostname', 'eq', proxmox_vm.name) | first }}"
# The URL holds the schematic and the version, so each image gets a name of its own.
proxmox_vm_iso: talos-{{ talos_cluster.talos_version }}-{{ (proxmox_vm_talos.iso_url | hash('sha256'))[:12] }}.iso
