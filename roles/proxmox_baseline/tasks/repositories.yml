---
# Sets proxmox_planned_sources, the new text of each file that changes, from which a dry run plans the upgrade too.
- name: Read the subscription
  ansible.builtin.command: "{{ proxmox_get }} /nodes/localhost/subscription {{ proxmox_as_json }}"
  register: proxmox_subscription
  changed_when: false
  check_mode: false

- name: Note it, and plan to drop Ceph's stray sources
  ansible.builtin.set_fact:
    proxmox_is_subscribed: "{{ (proxmox_subscription.stdout | from_json).status | lower == 'active' }}"
    proxmox_planned_sources: "{{ dict(proxmox_stray_files | map(attribute='item') | product([''])) }}"

# The files stay, because packages own them and would bring them back.
- name: Plan to disable the enterprise repositories
  ansible.builtin.set_fact:
    proxmox_planned_sources: >-
      {{ proxmox_planned_sources
         | combine({item.item: lookup('ansible.builtin.template', 'disabled' ~ item.item | splitext | last ~ '.j2')}) }}
  loop: "{{ proxmox_source_files.results }}"
  loop_control:
    label: "{{ item.item }}"
  when: not proxmox_is_subscribed and 'enterprise.proxmox.com' in item.content | b64decode

# One that is enabled already is not repeated: apt rejects two entries that differ in their key.
- name: Plan to enable the free repositories
  ansible.builtin.set_fact:
    proxmox_planned_sources: "{{ proxmox_planned_sources | combine({path: (text | trim ~ gap if text | trim else '') ~ entry}) }}"
  loop: "{{ (['pve'] if proxmox_lacks_pve_source | bool else []) + proxmox_lacking_ceph_source }}"
  loop_control:
    loop_var: repository
  vars:
    suffix: "{{ '.list' if proxmox_releases[proxmox_codename] == 8 else '.sources' }}"
    gap: "{{ '\n' if suffix == '.list' else '\n\n' }}"
    component: "{{ 'pve-no-subscription' if repository == 'pve' else 'no-subscription' }}"
    entry: "{{ lookup('ansible.builtin.template', 'free' ~ suffix ~ '.j2') }}"
    # `pveceph install` rewrites this one file. A source elsewhere would outlive its choice of release.
    path: /etc/apt/sources.list.d/{{ 'pve-no-subscription' if repository == 'pve' else 'ceph' }}{{ suffix }}
    text: >-
      {{ '' if repository == 'pve' else proxmox_planned_sources[path] | default(proxmox_source_files.results
         | selectattr('item', 'eq', path) | map(attribute='content') | map('b64decode') | join) }}

- name: Write apt's sources
  ansible.builtin.copy:
    content: "{{ item.value }}"
    dest: "{{ item.key }}"
    follow: true
    # One that exists keeps its mode, since it may hold a mirror's password.
    mode: "{{ omit if item.key in proxmox_source_files.results | map(attribute='item') else '0644' }}"
  loop: "{{ proxmox_planned_sources | dict2items | selectattr('value') | list }}"
  loop_control:
    label: "{{ item.key }}"

- name: Remove Ceph's stray sources
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ proxmox_stray_files | map(attribute='item') | list }}"
