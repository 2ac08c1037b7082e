---
- name: Restart {{ proxmox_vm.name }} in a healthy cluster
  vars:
    talos_names: ["{{ proxmox_vm.name }}"]
  block:
    - name: Drain the node
      ansible.builtin.include_role:
        name: talos_bootstrap
        tasks_from: maintenance
      vars:
        talos_state: drained

    - name: Shut down, change and start {{ proxmox_vm.name }}
      rplay.proxmox.vm: "{{ proxmox_vm_arguments | combine({'restart': true}) }}"
      # A resumed run may get here long after the check of the cluster.
      when: now().timestamp() - talos_maintenance.checked_at < 120
      register: proxmox_restart

    - name: Require that restart
      ansible.builtin.assert:
        that: proxmox_restart is not skipped
        fail_msg: The Talos cluster was checked too long ago. Run the playbook again, without --resume.
        quiet: true

  always:
    - name: See the node back into service
      ansible.builtin.include_role:
        name: talos_bootstrap
        tasks_from: maintenance
      vars:
        talos_state: in_service
