---
noble_cilium_announces: "{{ noble_load_balancer == 'cilium' }}"

# noble_cilium_addresses, as a pool writes them.
noble_cilium_blocks: >-
  {%- set blocks = [] -%}
  {%- for text in [noble_cilium_addresses] | flatten | select | map('string') -%}
  {%-   set ends = text.split('-') | map('trim') | list -%}
  {%-   set _ = blocks.append({'cidr': text | trim} if '/' in text else {'start': ends[0], 'stop': ends[1:] | join('-') or ends[0]}) -%}
  {%- endfor -%}
  {{ blocks }}
noble_cilium_block_ends: "{{ noble_cilium_blocks | map('dict2items') | flatten | map(attribute='value') | list }}"

# Cilium refuses pools that overlap.
noble_cilium_pool_has_vip: >-
  {%- set vip = noble_cilium_api_vip | ansible.utils.ipaddr('int') -%}
  {%- set holders = [] -%}
  {%- for block in noble_cilium_blocks if noble_cilium_api_vip is ansible.utils.ipv4_address -%}
  {%-   if block.cidr | default('') is ansible.utils.ipv4 -%}
  {%-     set _ = holders.append(block.cidr | ansible.utils.network_in_network(noble_cilium_api_vip)) -%}
  {%-   elif block.values() | reject('ansible.utils.ipv4_address') | list == [] -%}
  {%-     set _ = holders.append(block.start | ansible.utils.ipaddr('int') <= vip <= block.stop | ansible.utils.ipaddr('int')) -%}
  {%-   endif -%}
  {%- endfor -%}
  {{ holders is any }}

noble_cilium_taken_addresses: >-
  {{ noble_talos_vips
     + noble_talconfig_nodes | map(attribute='ipAddress', default='') | map('split', ',') | flatten | map('trim') | list
     + ([noble_kube_vip_address] if 'kube-vip' not in noble_switched_off else []) }}

noble_cilium_checks: "{{ noble_cilium_choice_checks + (noble_cilium_address_checks if noble_cilium_announces else []) }}"
noble_cilium_choice_checks:
  - met: "{{ noble_cilium_announces or (noble_load_balancer == 'metallb' and not noble_cilium_api_vip) }}"
    fine: The load balancer is {{ noble_load_balancer }}
    problem: noble_load_balancer must be metallb or cilium, and noble_cilium_api_vip needs cilium.
noble_cilium_address_checks:
  - met: >-
      {{ noble_cilium_block_ends | length > 0
         and noble_cilium_block_ends | reject('ansible.utils.ip') | list == []
         and noble_cilium_block_ends | select('match', noble_example_address) | list == [] }}
    fine: Cilium has an address pool
    problem: >-
      noble_cilium_addresses is empty, still the example, or not a list of ranges (FIRST-LAST) and CIDR blocks.
      Put free addresses of your network in inventory/group_vars/all.yml.
  - met: >-
      {{ not noble_cilium_api_vip
         or (noble_cilium_api_vip is ansible.utils.ipv4_address and noble_cilium_api_vip is not match(noble_example_address)) }}
    fine: noble_cilium_api_vip is empty or an address
    problem: noble_cilium_api_vip is still the example, or not an IPv4 address.
  - met: "{{ not noble_cilium_api_vip or noble_cilium_api_vip not in noble_cilium_taken_addresses }}"
    fine: Nothing else claims noble_cilium_api_vip
    problem: >-
      {{ noble_cilium_api_vip }} already belongs to a node, to Talos's vip or to kube-vip, and Cilium would fight
      for it. Take it from there, or choose another noble_cilium_api_vip.
