---
- name: Compare the load balancers' addresses with the nodes'
  rplay.talos.address_info:
    talconfig: "{{ noble_talconfig_file }}"
    output_dir: "{{ noble_talos_output_dir | default(noble_talos_dir | default(noble_repo_root ~ '/talos') ~ '/out') }}"
    generate: "{{ noble_talos_genconfig | default(true) }}"
    pools: "{{ noble_components | map(attribute='pools', default=[]) | flatten | select | list }}"
    floating: "{{ noble_components | map(attribute='floating', default=[]) | flatten | select | list }}"
    # A dry run's Talos phase has not applied the configs.
    running: "{{ not ansible_check_mode }}"
  register: noble_addresses
  # The components' own checks name an address that is missing, mistyped or still the example.
  when: noble_address_users | map(attribute='checks') | flatten | rejectattr('met') | list == []
