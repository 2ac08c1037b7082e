---
# pvecm exits 0 when its work fails, so only the cluster's own status counts.
- name: Wait until this host is in a quorate cluster
  ansible.builtin.command: "{{ proxmox_get }} /cluster/status {{ proxmox_as_json }}"
  register: proxmox_verification
  until: proxmox_verification.stdout is search('"quorate" *:[ ]*1')
  retries: "{{ proxmox_cluster_verify_timeout | int // proxmox_seconds_per_poll | int }}"
  delay: "{{ proxmox_poll_interval }}"
  changed_when: false
  ignore_errors: true

- name: Report why pvecm failed
  ansible.builtin.fail:
    msg: >-
      {{ inventory_hostname }} is not a quorate member of {{ proxmox_cluster_name }} after pvecm
      {{ proxmox_attempted }}, which
      {{ 'did not finish within proxmox_cluster_join_timeout' if proxmox_attempt.rc | default(1) in [124, 137]
         else 'exited with ' ~ proxmox_attempt.rc | default('an error') }}.
      It said: {{ (proxmox_attempt.stdout_lines | default([]))[-3:] | join(' ') }} {{ proxmox_attempt.stderr | default('') }}
  when: proxmox_verification is failed
