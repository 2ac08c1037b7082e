---
- name: Stop at the example's addresses
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/main.yml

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
    talconfig: "{{ lookup('ansible.builtin.file', noble_talos_talconfig) | regex_replace('[$][{][^}]*[}]', 'x') | from_yaml }}"
    own: "{{ talconfig.nodes[(talos_cluster.nodes | map(attribute='hostname') | list).index(proxmox_vm.name)] }}"
    node: "{{ talconfig['worker' if proxmox_vm_talos.role == 'worker' else 'controlPlane'] | default({}, true) | combine(own) }}"
    schematic: "{{ node.imageSchematic | default(node.schematic) | default({}) }}"

- name: Download the ISO
  rplay.proxmox.iso:
    api: "{{ proxmox_api_access }}"
    node: "{{ proxmox_vm_settings.node }}"
    storage: "{{ proxmox_vm_settings.iso_storage }}"
    url: "{{ proxmox_vm_talos.iso_url }}"
    filename: "{{ proxmox_vm_iso }}"
    checksum: "{{ proxmox_vm_settings.iso_checksum | default(omit) }}"
  loop: "{{ proxmox_declared_vms }}"
  loop_control:
    loop_var: proxmox_vm
    label: "{{ proxmox_vm.name }}"

# The settings pass through as they are, so that the module rejects a misspelt one.
- name: Create and start the VMs
  rplay.proxmox.vm: >-
    {{ proxmox_vm_settings | dict2items | rejectattr('key', 'in', ['iso_storage', 'iso_checksum']) | items2dict
       | combine({'api': proxmox_api_access, 'tag': proxmox_vm_tag,
                  'iso': proxmox_vm_settings.iso_storage ~ ':iso/' ~ proxmox_vm_iso}) }}
  loop: "{{ proxmox_declared_vms }}"
  loop_control:
    loop_var: proxmox_vm
    label: "{{ proxmox_vm.name }}"
