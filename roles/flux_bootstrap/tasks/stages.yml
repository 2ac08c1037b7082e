---
- name: Read the repository and the secrets, before anything changes
  ansible.builtin.import_tasks: read.yml

- name: Have a full run confirmed
  when: "'all' in ansible_run_tags and not flux_confirm | bool and not ansible_check_mode"
  block:
    - name: Ask for confirmation
      ansible.builtin.pause:
        prompt: Bootstrap the cluster of {{ flux_repo_dir }}? Type yes to go on
      register: flux_answer

    - name: Require a yes
      ansible.builtin.assert:
        that: flux_answer.user_input | trim | lower in ['y', 'yes']
        fail_msg: Nothing was changed. To confirm, type yes when asked, or pass -e flux_confirm=true.
        quiet: true

- name: Apply the machine configs to new nodes
  rplay.talos.apply:
    talosconfig: "{{ flux_talosconfig }}"
    cluster_nodes: "{{ flux_nodes }}"
    update: false
    maintenance_addresses: "{{ flux_talos_maintenance_addresses }}"
    fingerprints: "{{ flux_talos_fingerprints }}"
    reinstalled: "{{ flux_talos_reinstalled }}"
    timeout: "{{ flux_timeout }}"
  when: "'talos' in flux_stages"

- name: Bootstrap etcd, unless the cluster has one
  rplay.talos.bootstrap:
    talosconfig: "{{ flux_talosconfig }}"
    cluster_nodes: "{{ flux_nodes }}"
    timeout: "{{ flux_timeout }}"
  register: flux_etcd
  when: "'kube' in flux_stages"

- name: Write a kubeconfig that works now
  ansible.builtin.import_tasks: kubeconfig.yml
  when: "'kubeconfig' in flux_stages"

- name: Wait for the nodes to register, ready or not
  rplay.talos.health:
    talosconfig: "{{ flux_talosconfig }}"
    cluster_nodes: "{{ flux_nodes }}"
    timeout: "{{ flux_timeout }}"
  when: "'wait' in flux_stages"

- name: Fill the cluster
  ansible.builtin.import_tasks: kubernetes.yml
  when: flux_stages | intersect(['namespaces', 'resources', 'crds', 'apps']) | length > 0

- name: Move the kubeconfig to the load balancer
  ansible.builtin.import_tasks: load_balancer.yml
  when:
    - "'kubeconfig' in flux_stages"
    - flux_kubeconfig_target == 'load_balancer' and flux_first_server != flux_final_server
    - not ansible_check_mode
