---
# Sets status_host.
- name: Take the Proxmox settings
  ansible.builtin.import_role:
    name: proxmox_common

- name: Ask the host
  ignore_unreachable: true
  timeout: "{{ noble_status_timeout | int * 2 }}"
  block:
    - name: Read its kernels
      ansible.builtin.import_tasks: ../../proxmox_common/tasks/boot_state.yml

    - name: Require an answer
      ansible.builtin.fail:
        msg: "{{ proxmox_boot_query.msg }}"
      when: proxmox_boot_query is unreachable

    - name: Read the rest
      ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
      vars:
        step: status.describe_the_host
        step_settings:
          query_timeout: "{{ noble_status_timeout }}"
          stored_id: "{{ token }}"
          user: "{{ token.split('!')[0] }}"
        has_own_login: "{{ proxmox_api.token_id | default('') or proxmox_api.password | default('') }}"
        token: "{{ '' if has_own_login or inventory_hostname != status_hosts[0] else proxmox_stored_token.token_id | default('') }}"

    - name: Note its state
      ansible.builtin.set_fact:
        status_host: "{{ proxmox_answer | combine({'boot': proxmox_boot, 'needs_reboot': proxmox_needs_reboot | bool}) }}"

  rescue:
    - name: Note that it cannot be seen
      ansible.builtin.set_fact:
        status_host: {problem: "{{ ansible_failed_result.msg | default('it failed') }}"}
