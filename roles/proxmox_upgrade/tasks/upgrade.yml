---
- name: Record the upgrade on the cluster
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
  vars:
    step: upgrade.record_the_upgrade
    step_settings: {plan: "{{ proxmox_plan }}"}

- name: Upgrade with the cluster protected
  # An unreachable host would skip `always`. The assertions make that an ordinary failure.
  ignore_unreachable: true
  block:
    - name: Protect the cluster
      ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
      vars: {step: upgrade.enter_maintenance_and_set_noout}

    - name: Wait for HA
      ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
      vars: {step: upgrade.wait_until_the_ha_guests_have_left}

    # The default keeps edited configuration files, and so the disabled enterprise repository.
    - name: Upgrade the packages
      ansible.builtin.apt:
        upgrade: dist
        force_apt_get: true
        lock_timeout: "{{ proxmox_apt_lock_timeout }}"
      register: proxmox_upgrading

    - name: Require that the upgrade finished
      ansible.builtin.assert:
        that: proxmox_upgrading is reachable
        fail_msg: The connection to {{ inventory_hostname }} was lost. apt may still be running there.
        quiet: true

    - name: Remove unused packages
      ansible.builtin.apt:
        autoremove: true
        lock_timeout: "{{ proxmox_apt_lock_timeout }}"

    - name: Remove old downloads
      ansible.builtin.apt:
        autoclean: true
        lock_timeout: "{{ proxmox_apt_lock_timeout }}"

    - name: Read the boot state again
      ansible.builtin.import_tasks: ../../proxmox_common/tasks/boot_state.yml

    - name: Require the boot state
      ansible.builtin.assert:
        that: proxmox_boot_query is reachable
        fail_msg: The connection to {{ inventory_hostname }} was lost.
        quiet: true

    - name: Reboot
      ansible.builtin.include_tasks: reboot.yml
      when: proxmox_needs_reboot | bool and proxmox_upgrade_reboot | bool

  always:
    - name: Put everything back
      ansible.builtin.include_tasks: restore.yml
      vars:
        upgraded_host: "{{ inventory_hostname }}"
