---
# The cluster may have changed during the upgrade, and a reboot may not have been expected.
- name: Plan again
  ansible.builtin.include_tasks: plan.yml
  vars:
    reboots: true

- name: Record what becomes of the guests
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
  vars:
    step: upgrade.record_the_guests
    step_settings: {plan: "{{ proxmox_plan }}"}

- name: Move guests away
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
  vars: {step: upgrade.move_guests_to_other_nodes}

- name: Take the Talos nodes down
  when: proxmox_drained_nodes | length > 0
  block:
    - name: Drain them
      ansible.builtin.include_role:
        name: talos_bootstrap
        tasks_from: maintenance
      vars:
        talos_state: drained
        talos_names: "{{ proxmox_drained_nodes }}"
        talos_allow_outage: "{{ proxmox_upgrade_allow_talos_outage }}"

    - name: Shut them down
      ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
      vars:
        step: upgrade.shut_down_the_talos_nodes
        step_settings:
          order: "{{ talos_cluster.nodes | sort(attribute='role', reverse=true) | map(attribute='hostname') | list }}"
          checked_at: "{{ talos_maintenance.checked_at }}"
          now: "{{ now().timestamp() }}"

- name: Check once more
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
  vars:
    step: upgrade.check_once_more_before_the_reboot
    step_settings: {now: "{{ now().timestamp() }}"}

- name: Reboot into {{ proxmox_boot.due }}
  ansible.builtin.reboot:
    reboot_timeout: "{{ proxmox_upgrade_reboot_timeout }}"
  register: proxmox_rebooting
  # A resumed run may get here long after that check.
  when: now().timestamp() - proxmox_answer.checked_at < 120

- name: Require that reboot
  ansible.builtin.assert:
    that: proxmox_rebooting is not skipped
    fail_msg: The cluster was checked too long ago. Run the playbook again, without --resume.
    quiet: true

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
