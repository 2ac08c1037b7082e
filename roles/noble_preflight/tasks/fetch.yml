---
- name: Find the nodes
  ansible.builtin.import_role:
    name: talos_bootstrap
    tasks_from: talosconfig

- name: Ask them
  ansible.builtin.import_role:
    name: talos_bootstrap
    tasks_from: kubeconfig
  when: talos_cluster is success

- name: Choose it
  ansible.builtin.import_tasks: context.yml
