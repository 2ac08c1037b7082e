---
# A host that stays down is noted in power_problems, and keeps nothing else from starting.
- name: Take the Proxmox settings
  ansible.builtin.import_role:
    name: proxmox_common

- name: Wait for the host
  ansible.builtin.wait_for_connection:
    timeout: "{{ noble_startup_host_timeout }}"
  register: power_contact
  ignore_unreachable: true
  ignore_errors: true

- name: Note a host that stays down
  ansible.builtin.set_fact:
    power_problems: ["{{ inventory_hostname }} does not answer: {{ power_contact.msg }}"]
  when: power_contact is failed or power_contact is unreachable

- name: Undo the shutdown
  vars:
    proxmox_step_settings:
      timeout: "{{ noble_startup_host_timeout }}"
  block:
    - name: Wait until it can run guests
      ansible.builtin.import_tasks: attempt.yml
      vars: {power_step: wait_for_quorum_and_storage}
      when: power_problems is not defined

    - name: Let Ceph heal itself again
      ansible.builtin.import_tasks: attempt.yml
      vars: {power_step: unset_noout}
      when: power_problems is not defined

    - name: Start its guests
      ansible.builtin.import_tasks: attempt.yml
      vars:
        power_step: start_the_guests_that_were_running
        # The cluster is next, and must not wait long for a guest that is broken.
        step_settings: {timeout: "{{ [noble_startup_host_timeout | int, 120] | min }}"}
      when: power_problems is not defined
