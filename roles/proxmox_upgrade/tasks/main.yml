---
- name: Read apt's sources
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/sources.yml

- name: Refuse an upgrade to another release
  ansible.builtin.assert:
    that: foreign | length == 0
    fail_msg: >-
      {{ inventory_hostname }} runs {{ proxmox_codename }}, but has a source for another release:
      {{ foreign | first | default('') }}. Follow Proxmox's own guide for a major upgrade.
    quiet: true
  vars:
    foreign: >-
      {{ proxmox_sources | select('search', ' pve-?(enterprise|no-subscription|test)( |$)')
         | reject('search', ' ' ~ proxmox_codename ~ '( |$)') | list }}

- name: Refresh apt's index
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/apt_update.yml

- name: List the pending packages
  ansible.builtin.command: apt-get --simulate dist-upgrade
  register: proxmox_upgrade_plan
  changed_when: false
  check_mode: false

- name: Read the boot state
  ansible.builtin.import_tasks: boot_state.yml

- name: Check that the cluster can spare this host
  ansible.builtin.include_tasks: preflight.yml
  when: proxmox_has_work | bool

- name: Report what a real run would do
  ansible.builtin.debug:
    msg: >-
      {{ inventory_hostname }} would change {{ proxmox_pending | length }} packages
      ({{ proxmox_pending | join(', ') }}), and is
      {{ 'expected' if proxmox_expects_reboot | bool and proxmox_upgrade_reboot | bool else 'not expected' }} to reboot.
  changed_when: true
  when: ansible_check_mode and proxmox_has_work | bool

- name: Upgrade
  ansible.builtin.include_tasks: upgrade.yml
  when: not ansible_check_mode and proxmox_has_work | bool

- name: Report a reboot that is left to you
  ansible.builtin.debug:
    msg: "{{ inventory_hostname }} needs a reboot, and proxmox_upgrade_reboot is false."
  when: proxmox_needs_reboot | bool and not (proxmox_upgrade_reboot | bool)
