---
- name: Find the nodes
  ansible.builtin.import_role:
    name: talos_bootstrap
    tasks_from: talosconfig

- name: Require a choice of nodes
  ansible.builtin.assert:
    that: ([noble_talos_nodes] | flatten) | reject('string') | list | length == 0
    fail_msg: Nothing was removed. Name the nodes, as in -e noble_talos_nodes=neon.
    quiet: true

- name: Require the Proxmox hosts
  ansible.builtin.assert:
    that: groups.proxmox_hosts | default([]) | length > 0
    fail_msg: Nothing was removed. To delete VMs, pass the Proxmox hosts too, as in -i inventory/proxmox.yml.
    quiet: true
  when: noble_talos_remove_vm | bool

- name: Check that the cluster can do without them
  rplay.talos.remove: &remove
    talosconfig: "{{ talos_cluster.talosconfig }}"
    cluster_nodes: "{{ talos_cluster.nodes }}"
    connect_timeout: "{{ noble_talos_connect_timeout }}"
    nodes: "{{ noble_talos_nodes }}"
    confirm: "{{ talos_cluster.cluster_name }}"
    replicas: "{{ noble_talos_replicas }}"
    lose_volumes: "{{ noble_talos_lose_volumes }}"
    drain: "{{ noble_talos_drain }}"
    drain_timeout: "{{ noble_talos_drain_timeout }}"
    check_kubernetes: "{{ noble_talos_check_kubernetes }}"
    timeout: "{{ noble_talos_timeout }}"
  check_mode: true
  changed_when: false
  register: talos_remove_plan

- name: Find their VMs
  ansible.builtin.include_role: &delete
    name: proxmox_vms
    tasks_from: delete
  vars:
    proxmox_delete_names: &names "{{ talos_remove_plan.nodes | map(attribute='name') | list }}"
    proxmox_only_lists: true
  when: noble_talos_remove_vm | bool

- name: Require that those VMs are the site's own
  ansible.builtin.assert:
    that: others | length == 0
    fail_msg: Nothing was removed. The VMs called {{ others | join(', ') }} lack this cluster's tag, so rplay does not delete them.
    quiet: true
  vars:
    others: >-
      {{ talos_remove_plan.nodes | map(attribute='name') | reject('in', proxmox_deletion.absent)
         | reject('in', proxmox_deletion.deleted | map(attribute='name') | list) | list }}
  when: noble_talos_remove_vm | bool

- name: Ask for confirmation
  ansible.builtin.pause:
    prompt: "{{ lookup('ansible.builtin.template', 'losses.txt.j2') }}Type the cluster's name to go on"
  register: talos_remove_answer
  when: noble_talos_remove_confirm | string | length == 0

- name: Require the cluster's name
  ansible.builtin.assert:
    that: talos_remove_answer.user_input | default(noble_talos_remove_confirm) | string == talos_cluster.cluster_name
    fail_msg: >-
      Nothing was removed. To confirm, type the cluster's name when asked,
      or pass it with -e noble_talos_remove_confirm=NAME.
    quiet: true

- name: Remove the nodes
  rplay.talos.remove: *remove
  register: talos_remove

- name: Delete their VMs
  ansible.builtin.include_role: *delete
  vars:
    proxmox_delete_names: *names
  when: noble_talos_remove_vm | bool

- name: Say what is left to do
  ansible.builtin.debug:
    msg: >-
      {% if noble_talos_remove_vm | bool and item.name not in proxmox_deletion.absent %}
      {%- elif not item.running and (item.etcd_member or item.registered) -%}
      {{ item.name }} was not wiped, and its disk may hold the cluster's keys. If it boots again, run this again.
      {% elif item.kept %}{{ item.name }} keeps the data on {{ item.kept | join(', ') }}. {% endif -%}
      {{ 'playbooks/deploy.yml replaces ' ~ item.name ~ ', unless you take it out of the talconfig.' if item.listed
         else item.name ~ ' is out of the cluster.' }}
  loop: "{{ talos_remove.nodes }}"
  loop_control:
    label: "{{ item.name }}"
  when: not ansible_check_mode
