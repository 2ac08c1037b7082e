---
# The cluster may have changed during the upgrade, and a reboot may not have been expected.
- name: Check the votes again
  ansible.builtin.import_tasks: votes.yml
  when: proxmox_nodes | length > 1

- name: Reboot into {{ proxmox_boot.due }}
  ansible.builtin.reboot:
    reboot_timeout: "{{ proxmox_upgrade_reboot_timeout }}"
  register: proxmox_rebooting

- name: Read the running kernel
  ansible.builtin.command: uname -r
  register: proxmox_booted
  changed_when: false

- name: Require that kernel
  ansible.builtin.assert:
    that: proxmox_rebooting is reachable and proxmox_booted.stdout | default('') == proxmox_boot.due
    fail_msg: >-
      {{ inventory_hostname }} should now run {{ proxmox_boot.due }}, but
      {{ 'runs ' ~ proxmox_booted.stdout if proxmox_booted is reachable else 'does not answer' }}.
      See `proxmox-boot-tool kernel list` there.
    quiet: true
