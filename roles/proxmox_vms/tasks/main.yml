---
- name: Require a login
  ansible.builtin.import_tasks: login.yml

# The image factory serves an ISO only once this has registered its schematic.
- name: Read the talconfig, and register its schematics
  ansible.builtin.include_role:
    name: talos_bootstrap
    public: true

- name: Require a talconfig node for each VM
  ansible.builtin.assert:
    that:
      - proxmox_vm.name | default('') in talos_cluster.nodes | map(attribute='hostname')
      - proxmox_declared_vms | selectattr('name', 'defined') | selectattr('name', 'eq', proxmox_vm.name) | list | length == 1
      - proxmox_vm_settings.node is defined
    fail_msg: >-
      Each entry of proxmox_vms needs a node, and a name of its own that is a hostname in the talconfig
      ({{ talos_cluster.nodes | map(attribute='hostname') | join(', ') }}).
    quiet: true
  loop: "{{ proxmox_declared_vms }}"
  loop_control:
    loop_var: proxmox_vm

- name: Require the guest agent in each image
  ansible.builtin.assert:
    that: "'siderolabs/qemu-guest-agent' in schematic.customization.systemExtensions.officialExtensions | default([])"
    fail_msg: >-
      The schematic of {{ proxmox_vm.name }} lacks siderolabs/qemu-guest-agent, without which its address
      cannot be found. Add it to officialExtensions in the talconfig.
    quiet: true
  loop: "{{ proxmox_declared_vms }}"
  loop_control:
    loop_var: proxmox_vm
    label: "{{ proxmox_vm.name }}"
  vars:
    schematic: "{{ proxmox_vm_entry.imageSchematic | default(proxmox_vm_entry.schematic) | default({}) }}"

- name: Report VMs that a dry run cannot look at
  ansible.builtin.debug:
    msg: There is no API token yet, so the VMs cannot be planned. playbooks/proxmox_token.yml makes one.
  changed_when: true
  when: not proxmox_has_login

- name: Create and adjust the VMs
  ansible.builtin.include_tasks: vms.yml
  when: proxmox_has_login
