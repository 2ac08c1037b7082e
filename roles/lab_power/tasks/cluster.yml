---
# Sets talos_cluster, if the site has one.
- name: Find out whether the site has a Talos cluster
  ansible.builtin.import_role:
    name: talos_bootstrap
    tasks_from: outline

- name: Require something to switch
  ansible.builtin.assert:
    that: power_has_cluster or power_hosts | length > 0
    fail_msg: "{{ noble_talos_talconfig }} has no nodes of yours, and the inventory has no Proxmox hosts."
    quiet: true

- name: Find the nodes
  ansible.builtin.include_role:
    name: talos_bootstrap
    tasks_from: talosconfig
  when: power_has_cluster

- name: Refuse a choice of nodes
  ansible.builtin.assert:
    that: noble_talos_nodes == talos_cluster.nodes
    fail_msg: This playbook is for the whole cluster, so it takes no noble_talos_nodes.
    quiet: true
  when: power_has_cluster
