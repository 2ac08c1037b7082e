---
# Runs `step`, such as upgrade.wait_for_ceph: a function of files/pve_upgrade.py. It waits by itself, and knows
# about dry runs. `step_settings` adds to its settings, `step_host` runs it elsewhere, and `step_is_secret`
# hides all but its complaint.
- name: "{{ step.split('.')[1] | replace('_', ' ') | capitalize }}"
  ansible.builtin.command:
    argv: [python3, -I, -c, "{{ proxmox_loader }}"]
    stdin: "{{ proxmox_job | to_json }}"
  delegate_to: "{{ step_host | default(inventory_hostname) }}"
  register: proxmox_step
  changed_when: >-
    proxmox_answer.changes | default([]) | length > 0 and (ansible_check_mode or not step_settings.dry_run | default(false))
  check_mode: false
  no_log: "{{ step_is_secret | default(false) }}"
  # The next task fails in its place: with the complaint alone, and so that `always` runs for a lost host too.
  ignore_unreachable: true
  ignore_errors: true

- name: Stop if that step did not end
  ansible.builtin.fail:
    msg: >-
      {{ proxmox_step.stderr | default(proxmox_step.msg | default('It failed.'), true) if proxmox_step is reachable
         else 'The connection to ' ~ step_host | default(inventory_hostname) ~ ' was lost: ' ~ proxmox_step.msg }}
  when: proxmox_step is not skipped and (proxmox_step is unreachable or proxmox_step is failed)
