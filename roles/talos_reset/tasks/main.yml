---
- name: Ask for confirmation
  ansible.builtin.pause:
    prompt: >-
      This wipes the config and all data on the system disk of
      {{ 'EVERY node' if noble_talos_nodes == talos_cluster.nodes else noble_talos_nodes }}
      of {{ talos_cluster.cluster_name }}. Type the cluster's name to go on
  register: talos_reset_answer
  when: noble_talos_reset_confirm | string | length == 0

- name: Reset the nodes, if confirmed
  vars:
    talos_reset_confirmation: "{{ talos_reset_answer.user_input | default(noble_talos_reset_confirm) | string }}"
  block:
    - name: Require the cluster's name
      ansible.builtin.assert:
        that: talos_reset_confirmation == talos_cluster.cluster_name
        fail_msg: >-
          Nothing was reset. To confirm, type the cluster's name when asked,
          or pass it with -e noble_talos_reset_confirm=NAME.
        quiet: true

    - name: Reset the nodes
      rplay.talos.reset:
        talosconfig: "{{ talos_cluster.talosconfig }}"
        cluster_nodes: "{{ talos_cluster.nodes }}"
        connect_timeout: "{{ noble_talos_connect_timeout }}"
        nodes: "{{ noble_talos_nodes }}"
        confirm: "{{ talos_reset_confirmation }}"
        graceful: "{{ omit if noble_talos_reset_graceful == 'auto' else noble_talos_reset_graceful }}"
        maintenance_addresses: "{{ noble_talos_maintenance_addresses }}"
        wait: "{{ noble_talos_reset_wait }}"
        timeout: "{{ noble_talos_timeout }}"
