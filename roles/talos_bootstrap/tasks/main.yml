---
# This also stops the run while the talconfig holds the example's addresses.
- name: Check the talconfig
  rplay.talos.config:
    talconfig: "{{ noble_talos_talconfig }}"
    output_dir: "{{ noble_talos_output_dir }}"
    generate: false

- name: Create the cluster's secrets, unless it has them
  rplay.talos.secrets:
    talconfig: "{{ noble_talos_talconfig }}"
    output_dir: "{{ noble_talos_output_dir }}"
  when: noble_talos_genconfig | bool

- name: Prepare the machine configs and the talosconfig
  rplay.talos.config:
    talconfig: "{{ noble_talos_talconfig }}"
    output_dir: "{{ noble_talos_output_dir }}"
    generate: "{{ noble_talos_genconfig }}"
    offline: "{{ noble_talos_offline }}"
  register: talos_cluster
  # A fresh clone lacks the generated files, which is no drift.
  changed_when: >-
    talos_cluster is changed
    and not (ansible_check_mode and talos_cluster.secrets_file is not none and talos_cluster.talosconfig is not exists)
