---
# Sets proxmox_plan, or refuses. It changes nothing.
- name: List the running guests
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
  vars: {step: plan.list_the_running_guests}
  when: reboots | bool

- name: Find out whether any is a Talos node
  ansible.builtin.include_tasks: talos.yml
  vars:
    guests: "{{ proxmox_answer.guests }}"
  when: reboots | bool and proxmox_answer.guests | length > 0

- name: Check Proxmox, HA, Ceph and backups
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
  vars:
    step: plan.check_that_the_cluster_can_spare_this_host
    step_settings:
      reboots: "{{ reboots | bool }}"
      controller: "{{ proxmox_controller }}"
      talos:
        tag: "{{ proxmox_vm_tag if talos_cluster.nodes is defined else '' }}"
        hostnames: "{{ talos_cluster.nodes | default([]) | map(attribute='hostname') | select | list }}"
        names: "{{ proxmox_upgrade_talos_vms }}"
        unguarded_tags: "{{ proxmox_upgrade_unguarded_tags }}"

- name: Note the plan
  ansible.builtin.set_fact:
    proxmox_plan: "{{ proxmox_answer }}"

- name: Check Talos
  ansible.builtin.include_role:
    name: talos_bootstrap
    tasks_from: maintenance
  vars:
    talos_state: "{{ 'drained' if proxmox_drained_nodes else 'in_service' }}"
    talos_names: "{{ proxmox_drained_nodes or proxmox_talos_nodes }}"
    talos_allow_outage: "{{ proxmox_upgrade_allow_talos_outage }}"
    talos_only_checks: true
  when: proxmox_talos_nodes | length > 0
