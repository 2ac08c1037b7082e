---
# No layer's failure keeps another from being asked. The report says of each what was seen, or why nothing was.
- name: Find out whether the site has a Talos cluster
  ansible.builtin.import_role:
    name: talos_bootstrap
    tasks_from: outline

- name: Read the talconfig
  rplay.talos.config: &files
    talconfig: "{{ noble_talos_talconfig }}"
    output_dir: "{{ noble_talos_output_dir }}"
    generate: false
  register: talos_cluster
  ignore_errors: true
  when: talos_hostnames | length > 0 or status_has_vms or (noble_talos_output_dir ~ '/talosconfig') is file

- name: Ask the cluster
  when: talos_cluster.nodes is defined
  ignore_errors: true
  block:
    - name: Ask Proxmox for the VMs
      ansible.builtin.include_role:
        name: proxmox_vms
        tasks_from: status
        apply:
          ignore_errors: true
      when: status_has_vms

    # Only these tell the wanted image, which a patch may have changed.
    - name: Render the configs in memory
      rplay.talos.config:
        <<: *files
        generate: true
      register: status_configs
      changed_when: false
      diff: false
      when: talos_cluster.secrets_file is not none and noble_talos_genconfig | bool

    - name: Ask the Talos nodes
      rplay.talos.status:
        talosconfig: "{{ talos_cluster.talosconfig }}"
        cluster_nodes: "{{ status_configs.nodes | default(talos_cluster.nodes) }}"
        connect_timeout: "{{ noble_status_timeout }}"
      register: status_talos

    - name: Find the backups
      ansible.builtin.find:
        paths: ["{{ noble_talos_snapshot_dir }}"]
        patterns: ['^backup-{{ talos_cluster.cluster_name | regex_escape }}-\d{8}T\d{6}\.\d{3}Z\.tar\.gz(\.age)?$']
        use_regex: true
      register: status_backups
      when: noble_talos_snapshot_dir is directory

- name: Ask Kubernetes
  ansible.builtin.include_tasks: kubernetes.yml
  when: status_has_kubernetes and noble_talos_check_kubernetes | bool

- name: Read the certificates
  rplay.talos.certificate_info:
    talosconfig: "{{ talos_cluster.talosconfig }}"
    kubeconfig: "{{ noble_cluster.kubeconfig | default(noble_talos_kubeconfig) }}"
    context: "{{ noble_cluster.context | default(noble_talos_kubeconfig_context or 'admin@' ~ talos_cluster.cluster_name, true) }}"
  register: status_files
  when: talos_cluster.nodes is defined

- name: Status
  rplay.builtin.report:
    text: "{{ lookup('ansible.builtin.template', 'status.txt.j2') }}"
  register: status_report

- name: Require that nothing needs attention
  ansible.builtin.fail:
    msg: "{{ marked | length }} marked with ! above: {{ marked | unique | join(', ') }}"
  vars:
    marked: "{{ status_report.msg | regex_findall('(?m)^! (.+?)  ') }}"
  when: marked | length > 0
