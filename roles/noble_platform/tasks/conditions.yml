---
# Sets noble_checks: what the selected components need before anything changes.
- name: Read the components
  ansible.builtin.import_tasks: catalog.yml

- name: Gather the components' own checks
  ansible.builtin.set_fact:
    noble_checks: "{{ noble_guarded | map(attribute='checks', default=[]) | flatten }}"

# Whatever the tags, every address that is in use counts.
- name: Compare the load balancers' addresses with the nodes'
  rplay.talos.address_info:
    talconfig: "{{ noble_talconfig_file }}"
    output_dir: "{{ noble_talos_output_dir | default(noble_talos_folder ~ '/out') }}"
    generate: "{{ noble_talos_genconfig | default(true) }}"
    pools: "{{ noble_enabled_components | map(attribute='pools', default=[]) | flatten | select | reject('match', noble_example_address) | list }}"
    floating: "{{ noble_enabled_components | map(attribute='floating', default=[]) | flatten | select | reject('match', noble_example_address) | list }}"
    # A dry run's Talos phase has not applied the configs.
    running: "{{ not ansible_check_mode and floating | length > 0 }}"
  register: noble_addresses
  vars:
    users: "{{ noble_guarded | selectattr('pools', 'defined') | selectattr('pools') | list + floating }}"
    floating: "{{ noble_guarded | selectattr('floating', 'defined') | list }}"
  # The components' own checks name an address that is missing, mistyped or still the example.
  when: users | length > 0 and users | map(attribute='checks', default=[]) | flatten | rejectattr('met') | list == []

- name: Add the addresses that clash
  ansible.builtin.set_fact: &add
    noble_checks: "{{ noble_checks + [check] }}"
  loop: "{{ noble_addresses.problems | default([]) }}"
  vars:
    check: {met: false, fine: An address is free, problem: "{{ item }}"}

- name: Add the secrets that must be in .env
  ansible.builtin.set_fact: *add
  loop: "{{ noble_selected | map('extract', noble_described) | list | subelements('requires', skip_missing=true) | map('last') | list }}"
  vars:
    users: "{{ noble_selected | map('extract', noble_described) | selectattr('requires', 'defined') | selectattr('requires', 'contains', item) }}"
    check:
      met: "{{ noble_env[item] | default('') | trim != '' }}"
      fine: "{{ item }} is set"
      problem: "{{ item }} is not set, and {{ users | map(attribute='name') | first }} needs it. Put it in {{ noble_env_file }}."

- name: Add the SOPS files
  ansible.builtin.set_fact: *add
  loop: "{{ noble_sops_files if 'sops-secrets' in noble_selected else [] }}"
  vars:
    check:
      met: "{{ 'ENC[AES256_GCM,' in lookup('ansible.builtin.file', item) }}"
      fine: "{{ item | basename }} is encrypted"
      problem: "{{ item }} is not encrypted by SOPS. Encrypt it before you commit it."
