---
# Sets power_fate. Every host finishes a step before any begins the next, so all keep their quorum to the end.
- name: Take the Proxmox settings
  ansible.builtin.import_role:
    name: proxmox_common

- name: See whether the host is on
  ansible.builtin.ping:
  register: power_contact
  timeout: 30
  ignore_unreachable: true
  ignore_errors: true

- name: Note a host that is silent, or that refuses
  ansible.builtin.set_fact:
    power_fate: "{{ 'silent' if is_silent else 'on' }}"
    power_problems: "{{ [] if is_silent else [inventory_hostname ~ ': ' ~ power_contact.msg] }}"
  vars:
    is_silent: "{{ power_contact.msg is search('(?i)answered within|timed? ?out|connection refused|no route|is unreachable') }}"
  when: power_contact.ping is not defined

- name: Switch the host off
  when: power_contact.ping is defined
  vars:
    proxmox_step_settings:
      timeout: "{{ noble_shutdown_timeout }}"
      query_timeout: "{{ [proxmox_query_timeout | int, 20] | min }}"
      controller: "{{ proxmox_controller }}"
  block:
    - name: Record the guests
      ansible.builtin.import_tasks: attempt.yml
      vars: {power_step: record_the_running_guests}

    - name: Note which hosts it sees
      ansible.builtin.set_fact:
        power_node: "{{ proxmox_answer.node | default('') }}"
        power_online: "{{ proxmox_answer.online | default([]) }}"

    - name: Record Ceph's flag
      ansible.builtin.import_tasks: attempt.yml
      vars: {power_step: record_whether_noout_is_set, step_settings: {timeout: 0}}

    - name: Stop guests
      ansible.builtin.import_tasks: attempt.yml
      vars: {power_step: shut_down_the_guests_that_need_other_hosts}

    - name: Keep Ceph from moving data
      ansible.builtin.import_tasks: attempt.yml
      vars: {power_step: set_noout, step_settings: {timeout: 0}}

    # By a timer, so that every host has its order before the first goes, which may carry this run or its route.
    - name: Power off
      ansible.builtin.command: systemd-run --on-active=3 --timer-property=AccuracySec=100ms systemctl poweroff
      register: power_order
      ignore_unreachable: true
      ignore_errors: true

    - name: Wait until it has closed its connection
      ansible.builtin.command: sleep {{ noble_shutdown_timeout | int + 5 }}
      register: power_end
      timeout: "{{ noble_shutdown_timeout | int + 20 }}"
      changed_when: false
      failed_when: false
      ignore_unreachable: true
      ignore_errors: true
      when: power_order.rc | default(1) == 0 and not ansible_check_mode

    - name: Note whether it is going down
      ansible.builtin.set_fact:
        power_fate: "{{ 'off' if is_going else 'on' }}"
        power_problems: >-
          {{ power_problems | default([]) + ([] if is_going else
             [inventory_hostname ~ ' did not power off: ' ~ power_order.stderr | default(power_order.msg | default(''), true)]) }}
      vars:
        is_going: "{{ ansible_check_mode or power_end is not skipped and power_end.rc | default(1) != 0 }}"
