---
- name: Finish an upgrade that broke off
  ansible.builtin.import_tasks: recover.yml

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
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
  vars:
    step: packages.list_the_pending_packages
    step_settings:
      apt_update: "{{ proxmox_apt_update | bool }}"
      planned_sources: "{{ proxmox_planned_sources | default({}) }}"

- name: Note them
  ansible.builtin.set_fact:
    proxmox_pending: "{{ proxmox_answer.packages }}"

- name: Report that the plan may be incomplete
  ansible.builtin.debug:
    msg: >-
      The upgrades of {{ inventory_hostname }} cannot be known, and it may reboot. A copy of apt's index could not
      be refreshed: {{ proxmox_answer.doubt }}
  changed_when: true
  when: proxmox_answer.doubt is not none

- name: Read the boot state
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/boot_state.yml

- name: Check that the cluster can spare this host
  ansible.builtin.include_tasks: plan.yml
  vars:
    reboots: "{{ proxmox_expects_reboot | bool }}"
  when: proxmox_has_work | bool

- name: Report what a real run would do
  ansible.builtin.debug:
    msg: "{{ lookup('ansible.builtin.template', 'plan.txt.j2').splitlines() }}"
  changed_when: true
  when: ansible_check_mode and proxmox_has_work | bool

- name: Upgrade
  ansible.builtin.include_tasks: upgrade.yml
  when: not ansible_check_mode and proxmox_has_work | bool

- name: Report a reboot that is left to you
  ansible.builtin.debug:
    msg: "{{ inventory_hostname }} needs a reboot, and proxmox_upgrade_reboot is false."
  when: proxmox_needs_reboot | bool and not (proxmox_upgrade_reboot | bool)
