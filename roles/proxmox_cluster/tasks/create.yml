---
# Every host is checked before the first is changed.
- name: Check the cluster's name
  ansible.builtin.assert:
    that: proxmox_cluster_name | string is match('[A-Za-z0-9]([A-Za-z0-9-]{0,13}[A-Za-z0-9])?$')
    fail_msg: proxmox_cluster_name must be at most 15 letters, digits and inner hyphens.
    quiet: true

- name: Check the master's name
  ansible.builtin.assert:
    that: proxmox_master in groups.proxmox_hosts
    fail_msg: >-
      proxmox_cluster_master is {{ proxmox_master }}, which is not one of {{ groups.proxmox_hosts | join(', ') }}.
    quiet: true

- name: Read the cluster's status
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/status.yml

- name: Note the node's name, for the others to compare
  ansible.builtin.set_fact:
    proxmox_node_name: "{{ proxmox_node }}"

- name: Refuse a member of another cluster
  ansible.builtin.assert:
    that: not proxmox_membership or proxmox_membership.name == proxmox_cluster_name | string
    fail_msg: >-
      {{ inventory_hostname }} belongs to the cluster {{ proxmox_membership.name | default('') }}, not to
      {{ proxmox_cluster_name }}. Correct proxmox_cluster_name, or take the host out of the inventory.
    quiet: true

- name: Check a host that is to join
  when: not proxmox_membership and inventory_hostname != proxmox_master
  block:
    - name: Refuse a name that another host has
      ansible.builtin.assert:
        that: namesakes | length == 0
        fail_msg: >-
          {{ inventory_hostname }} is named {{ proxmox_node }}, and so is {{ namesakes | join(', ') }}. Give it a name of
          its own, in /etc/hostname and /etc/hosts, before it joins: a member cannot be renamed.
        quiet: true
      vars:
        others: "{{ ansible_play_hosts_all | reject('eq', inventory_hostname) | list }}"
        names: "{{ others | map('extract', hostvars) | map(attribute='proxmox_node_name', default='') | map('lower') | list }}"
        namesakes: "{{ others | zip(names) | selectattr('1', 'eq', proxmox_node | lower) | map('first') | list }}"

    - name: List its guests
      ansible.builtin.command: "{{ proxmox_get }} /cluster/resources --type vm {{ proxmox_as_json }}"
      register: proxmox_joiner_guests
      changed_when: false
      check_mode: false

    - name: Refuse a host with guests
      ansible.builtin.assert:
        that: proxmox_joiner_guests.stdout | from_json | length == 0
        fail_msg: >-
          {{ inventory_hostname }} holds guests
          ({{ proxmox_joiner_guests.stdout | from_json | map(attribute='vmid') | join(', ') }}), whose
          configuration a join would discard. Back them up and remove them, or make it proxmox_cluster_master.
        quiet: true

    - name: List its storage
      ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
      vars: {step: storage.list_the_storage}

    - name: Note its storage, which a join discards
      ansible.builtin.set_fact:
        proxmox_joiner_storage: "{{ {proxmox_node: proxmox_answer.storage} }}"

- name: Check that the cluster can take over that storage
  ansible.builtin.import_tasks: ../../proxmox_common/tasks/step.yml
  vars:
    step: storage.carry_storage_over_to_the_cluster
    step_host: "{{ proxmox_master }}"
    step_settings:
      dry_run: true
      joiners: >-
        {{ ansible_play_hosts | map('extract', hostvars) | map(attribute='proxmox_joiner_storage', default={}) | combine }}
  when: not proxmox_membership and inventory_hostname != proxmox_master

- name: Create the cluster on the master
  when: not proxmox_membership and inventory_hostname == proxmox_master
  block:
    - name: Refuse to start a second cluster
      ansible.builtin.assert:
        that: members | length == 0
        fail_msg: >-
          {{ proxmox_cluster_name }} exists already on {{ members | join(', ') }}, without {{ inventory_hostname }}.
          Set proxmox_cluster_master to one of its members.
        quiet: true
      vars:
        members: >-
          {{ ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, ['proxmox_status_query', 'stdout']))
             | selectattr('1', 'search', '"type" *: *"cluster"') | map('first') | list }}

    - name: Run pvecm create
      ansible.builtin.command:
        argv: "{{ proxmox_pvecm + ['create', proxmox_cluster_name | string] + proxmox_link_options }}"
      register: proxmox_creation
      changed_when: true
      failed_when: false
      when: not ansible_check_mode

    - name: Verify the new cluster
      ansible.builtin.include_tasks: verify.yml
      vars:
        proxmox_attempt: "{{ proxmox_creation }}"
        proxmox_attempted: create
      when: not ansible_check_mode

- name: Report what a real run would do
  ansible.builtin.debug:
    msg: >-
      {{ inventory_hostname }} would {{ 'create' if inventory_hostname == proxmox_master else 'join' }}
      the cluster {{ proxmox_cluster_name }}.
  changed_when: true
  when: ansible_check_mode and not proxmox_membership
