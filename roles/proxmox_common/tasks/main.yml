---
- name: Stop at the example's addresses
  ansible.builtin.assert:
    that: examples | length == 0
    fail_msg: >-
      The inventory still has the example's addresses ({{ examples | join(', ') }}). Copy
      inventory/proxmox.example.yml to inventory/proxmox.yml, and put in your own.
    quiet: true
  vars:
    examples: >-
      {{ groups.proxmox_hosts | map('extract', hostvars) | map(attribute='ansible_host', default='')
         | select('match', '192[.]0[.]2[.]') | list }}
