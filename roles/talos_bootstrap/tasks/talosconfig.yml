---
# For playbooks that reach the nodes, and generate no machine configs.
- name: Read the talconfig
  rplay.talos.config:
    talconfig: "{{ noble_talos_talconfig }}"
    output_dir: "{{ noble_talos_output_dir }}"
    generate: false
  register: talos_cluster

- name: Make a talosconfig from the secrets, as a fresh clone must
  rplay.talos.config:
    talconfig: "{{ noble_talos_talconfig }}"
    output_dir: "{{ noble_talos_output_dir }}"
    machine_configs: false
  when: talos_cluster is success and talos_cluster.secrets_file is not none and talos_cluster.talosconfig is not exists
  changed_when: not (ansible_check_mode or talos_only_checks | default(false))
