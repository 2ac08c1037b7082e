---
- name: Find the nodes
  ansible.builtin.import_role:
    name: talos_bootstrap
    tasks_from: talosconfig

- name: Save etcd and the site's files
  rplay.talos.backup:
    talosconfig: "{{ talos_cluster.talosconfig }}"
    cluster_nodes: "{{ talos_cluster.nodes }}"
    connect_timeout: "{{ noble_talos_connect_timeout }}"
    talconfig: "{{ noble_talos_talconfig }}"
    output_dir: "{{ noble_talos_output_dir }}"
    generate: "{{ noble_talos_genconfig }}"
    folder: "{{ noble_talos_snapshot_dir }}"
    keep: "{{ noble_talos_backup_keep }}"
    recipients: "{{ noble_talos_backup_recipients }}"
    site: "{{ playbook_dir | dirname }}"
    include: "{{ noble_talos_backup_include }}"
    timeout: "{{ noble_talos_timeout }}"
  register: talos_backup

- name: Say where the backup is
  ansible.builtin.debug:
    msg: >-
      {{ 'Would save' if ansible_check_mode else 'Saved' }} {{ talos_backup.path }},
      in place of {{ talos_backup.deleted | map('basename') | join(', ') or 'no older one' }}.
      Keep a copy on another machine.
