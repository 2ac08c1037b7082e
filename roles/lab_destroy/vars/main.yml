---
destroy_declared: "{{ hostvars[groups.proxmox_hosts[0]].proxmox_vms | default([], true) | map(attribute='name') | list }}"
destroy_hostnames: "{{ talos_cluster.nodes | map(attribute='hostname') | select | list }}"
destroy_names: "{{ destroy_plan.deleted | map(attribute='name') | list }}"
destroy_gone: "{{ destroy_names + destroy_plan.absent | select('in', destroy_declared) | list }}"
destroy_others: >-
  {{ destroy_hostnames | reject('in', destroy_gone) | list + talos_cluster.nodes | rejectattr('hostname') | map(attribute='address') | list }}
destroy_asks: "{{ noble_destroy_confirm | string | length == 0 and not ansible_check_mode }}"
destroy_account: |
  This deletes these VMs of {{ talos_cluster.cluster_name }}, with their snapshots and ALL their data:
  {% for vm in destroy_plan.deleted %}
    {{ vm.name }} (VM {{ vm.vmid }} on {{ vm.node }}, {{ 'running' if vm.running else 'stopped' }}): {{ vm.disks | join(', ') }}
  {% endfor %}
