---
# Talos nodes as inventory hosts, each with its own patches. docs/talos-hosts.md is the guide.
- name: Talos - configure the hosts and bootstrap the cluster
  hosts: talos
  connection: local
  gather_facts: false
  # Each module sees the whole cluster, and so can change the nodes in a safe order.
  run_once: true
  module_defaults:
    rplay.talos.apply: &cluster
      talosconfig: "{{ cluster.talosconfig }}"
      cluster_nodes: "{{ cluster.nodes }}"
    rplay.talos.bootstrap: *cluster
    rplay.talos.kubeconfig: *cluster
    rplay.talos.health: *cluster
  tasks:
    # It holds no secret, and the next task reads it, so a dry run writes it too.
    - name: Describe the inventory as a talconfig
      ansible.builtin.template:
        src: talconfig.yaml.j2
        dest: "{{ playbook_dir }}/talconfig.yaml"
        mode: "0600"
      check_mode: false

    - name: Generate the machine configs
      rplay.talos.config:
        talconfig: talconfig.yaml
        secrets_file: secrets.vault.yml
        output_dir: out
        offline: true
      register: cluster

    - name: Apply them to the play's hosts
      rplay.talos.apply:
        nodes: "{{ ansible_play_hosts }}"

    - name: Bootstrap etcd, unless the cluster has one
      rplay.talos.bootstrap:

    - name: Write the kubeconfig
      rplay.talos.kubeconfig:
        path: out/kubeconfig

    - name: Wait until the hosts are Ready
      rplay.talos.health:
        nodes: "{{ ansible_play_hosts }}"
        nodes_ready: true
