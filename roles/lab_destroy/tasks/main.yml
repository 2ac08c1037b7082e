---
- name: Require Proxmox hosts
  ansible.builtin.assert:
    that: groups.proxmox_hosts | default([]) | length > 0
    fail_msg: >-
      The inventory has no Proxmox hosts, so there are no VMs to delete. Pass -i inventory/proxmox.yml, or wipe other
      machines with playbooks/talos_reset.yml.
    quiet: true

- name: Take the Talos settings
  ansible.builtin.import_role:
    name: talos_bootstrap
    tasks_from: outline

- name: Read the talconfig
  rplay.talos.config:
    talconfig: "{{ noble_talos_talconfig }}"
    output_dir: "{{ noble_talos_output_dir }}"
    generate: false
  register: talos_cluster

- name: Refuse a choice of nodes
  ansible.builtin.assert:
    that: noble_talos_nodes == talos_cluster.nodes
    fail_msg: This playbook deletes every VM of the cluster, so it takes no noble_talos_nodes. Use playbooks/talos_remove.yml.
    quiet: true

# A node that has left the talconfig may still have its VM, and would bring the old cluster into the new one.
- name: Read which nodes this site has configured
  rplay.talos.record:
    talosconfig: "{{ talos_cluster.talosconfig }}"
  register: destroy_record

- name: Find the site's VMs
  ansible.builtin.include_role:
    name: proxmox_vms
    tasks_from: delete
  vars:
    proxmox_only_lists: true
    proxmox_delete_names: "{{ destroy_declared + destroy_hostnames + destroy_record.hostnames }}"

- name: Keep that list
  ansible.builtin.set_fact:
    destroy_plan: "{{ proxmox_deletion }}"

- name: Confirm and delete
  when: destroy_plan.deleted | length > 0
  block:
    - name: Name what goes
      rplay.builtin.report:
        text: "{{ destroy_account }}"
      when: not destroy_asks

    - name: Ask for confirmation
      ansible.builtin.pause:
        prompt: "{{ destroy_account }}Type the cluster's name to go on"
      register: destroy_answer
      when: destroy_asks

    - name: Require the cluster's name
      ansible.builtin.assert:
        that: destroy_answer.user_input | default(noble_destroy_confirm) | string == talos_cluster.cluster_name
        fail_msg: >-
          Nothing was deleted. To confirm, type the cluster's name when asked,
          or pass it with -e noble_destroy_confirm=NAME.
        quiet: true
      when: not ansible_check_mode or noble_destroy_confirm | string | length > 0

    - name: Delete them
      ansible.builtin.include_role:
        name: proxmox_vms
        tasks_from: delete
      vars:
        proxmox_delete_names: "{{ destroy_names }}"

# A node that is not declared as a VM may be another kind of machine, so its absence from Proxmox says nothing.
- name: Expect new machines in their places
  rplay.talos.record:
    talosconfig: "{{ talos_cluster.talosconfig }}"
    forget: "{{ destroy_gone }}"

- name: Say what is left
  rplay.builtin.report:
    text: |
      {% if destroy_names | length == 0 %}
      {{ talos_cluster.cluster_name }} has no VMs.
      {% endif %}
      {% for guest in destroy_plan.spared %}
      Left alone: {{ guest }}
      {% endfor %}
      {% if destroy_others | length > 0 %}
      Not VMs of this site: {{ destroy_others | join(', ') }}. Wipe them with playbooks/talos_reset.yml before the next deploy.
      {% endif %}
      The cluster's secrets, its backups and the Proxmox hosts stay. playbooks/deploy.yml makes a new cluster.
