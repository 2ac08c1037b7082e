---
# `always` does not run for an unreachable host. So this block carries on past a lost connection, and
# each assertion in it turns one into an ordinary failure before the next risky step.
- name: Upgrade with the cluster protected
  ignore_unreachable: true
  vars:
    proxmox_lost: The connection to {{ inventory_hostname }} was lost.
  block:
    - name: Enter HA maintenance
      ansible.builtin.command: "{{ proxmox_maintenance }} enable {{ proxmox_node }}"
      register: proxmox_entering
      changed_when: true
      when: proxmox_sets_maintenance | bool

    - name: Wait until the HA guests have left
      ansible.builtin.command: "{{ proxmox_get }} /cluster/ha/status/current {{ proxmox_as_json }}"
      register: proxmox_leaving
      until: >-
        proxmox_leaving.rc | default(1) == 0
        and proxmox_leaving.stdout | from_json | selectattr('type', 'eq', 'service')
        | selectattr('node', 'defined') | selectattr('node', 'eq', proxmox_node)
        | rejectattr('state', 'in', ['stopped', 'disabled', 'ignored']) | list | length == 0
      retries: "{{ proxmox_settle_retries }}"
      delay: "{{ proxmox_poll_interval }}"
      changed_when: false
      when: proxmox_uses_ha | bool

    - name: Set Ceph's noout
      ansible.builtin.command: "{{ proxmox_ceph }} osd set noout"
      register: proxmox_flagging
      changed_when: true
      when: proxmox_sets_noout | bool

    - name: Require that the host is ready
      ansible.builtin.assert:
        that: "[proxmox_entering, proxmox_leaving, proxmox_flagging] | select('unreachable') | list | length == 0"
        fail_msg: "{{ proxmox_lost }}"
        quiet: true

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
        fail_msg: "{{ proxmox_lost }} apt may still be running there."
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
      ansible.builtin.import_tasks: boot_state.yml

    - name: Require the boot state
      ansible.builtin.assert:
        that: proxmox_boot_query is reachable
        fail_msg: "{{ proxmox_lost }}"
        quiet: true

    - name: Reboot
      ansible.builtin.include_tasks: reboot.yml
      when: proxmox_needs_reboot | bool and proxmox_upgrade_reboot | bool

    - name: Wait for quorum, and for every node
      ansible.builtin.command: "{{ proxmox_get }} /cluster/status {{ proxmox_as_json }}"
      register: proxmox_rejoining
      until: >-
        proxmox_rejoining.rc | default(1) == 0
        and proxmox_rejoining.stdout | from_json | selectattr('quorate', 'defined') | selectattr('quorate') | list | length == 1
        and proxmox_rejoining.stdout | from_json | selectattr('type', 'eq', 'node') | rejectattr('online') | list | length == 0
      retries: "{{ proxmox_settle_retries }}"
      delay: "{{ proxmox_poll_interval }}"
      changed_when: false
      when: proxmox_membership | length > 0

    - name: Wait for Ceph
      ansible.builtin.import_tasks: ceph_clean.yml

    - name: Require that those waits ended
      ansible.builtin.assert:
        that: proxmox_rejoining is reachable and proxmox_ceph_status is reachable
        fail_msg: "{{ proxmox_lost }}"
        quiet: true

  always:
    - name: Undo this run's settings, from the first member that can
      ansible.builtin.include_tasks: undo.yml
      loop: "{{ ([inventory_hostname] + groups.proxmox_hosts) | unique | list }}"
      loop_control:
        loop_var: proxmox_peer
      when: proxmox_sets_maintenance | bool or proxmox_sets_noout | bool

    - name: Report settings that are left behind
      ansible.builtin.fail:
        msg: >-
          No quorate member could undo this run's settings. Once one can, run there:
          {{ '`ha-manager crm-command node-maintenance disable ' ~ proxmox_node ~ '`' if proxmox_sets_maintenance | bool else '' }}
          {{ '`ceph osd unset noout`' if proxmox_sets_noout | bool else '' }}
      when: proxmox_sets_maintenance | bool or proxmox_sets_noout | bool

- name: Start the guests that do not start by themselves
  ansible.builtin.include_tasks: start_guests.yml
  when: proxmox_rebooting.rebooted | default(false)

- name: Wait until the guests run again
  ansible.builtin.command: "{{ proxmox_get }} /cluster/resources --type vm {{ proxmox_as_json }}"
  register: proxmox_resuming
  until: >-
    proxmox_resuming.rc | default(1) == 0
    and proxmox_guests | map(attribute='vmid')
    | difference(proxmox_resuming.stdout | from_json | selectattr('status', 'eq', 'running') | map(attribute='vmid'))
    | length == 0
  retries: "{{ proxmox_settle_retries }}"
  delay: "{{ proxmox_poll_interval }}"
  changed_when: false
  when: proxmox_guests | length > 0

- name: Wait until no HA guest is on its way back
  ansible.builtin.command: "{{ proxmox_get }} /cluster/ha/status/current {{ proxmox_as_json }}"
  register: proxmox_returning
  until: >-
    proxmox_returning.rc | default(1) == 0
    and proxmox_returning.stdout | from_json | selectattr('type', 'eq', 'service')
    | selectattr('state', 'in', ['migrate', 'relocate']) | list | length == 0
  retries: "{{ proxmox_settle_retries }}"
  delay: "{{ proxmox_poll_interval }}"
  changed_when: false
  when: proxmox_uses_ha | bool
