---
- name: Report
  vars:
    names: "{{ talos_cluster.nodes | default([]) | map(attribute='hostname') | list }}"
    nodes: "{{ names | select | list + talos_cluster.nodes | default([]) | rejectattr('hostname') | map(attribute='address') | list }}"
    strangers: "{{ power_strangers | unique | reject('in', power_stopped) | list }}"
    hosts: "{{ power_hosts if power_stops_hosts else [] }}"
    fates: "{{ hosts | zip(hosts | map('extract', hostvars) | map(attribute='power_fate', default='left out')) | list }}"
    are_hosts_off: "{{ hosts | length > 0 and fates | rejectattr(1, 'eq', 'silent') | list | length == 0 }}"
    # A host that SSH does not reach may show elsewhere that it is on.
    seen: "{{ hosts | map('extract', hostvars) | map(attribute='power_online', default=[]) | flatten | unique | list }}"
    still_on: >-
      {{ seen | reject('in', hosts | map('extract', hostvars) | map(attribute='power_node', default='') | list) | list
         + (['the hosts of the VMs'] if are_hosts_off and power_stopped | intersect(power_vms) else []) }}
    groups_of_lines:
      - ["{{ 'Would shut down' if ansible_check_mode else 'Shut down' }}", "{{ power_stopped | unique | list }}"]
      - [Off already, "{{ power_confirmed | unique | reject('in', power_stopped + strangers) | list }}"]
      - ["{{ 'Would power off' if ansible_check_mode else 'Powering off' }}", "{{ fates | selectattr(1, 'eq', 'off') | map('first') | list }}"]
      - ["Left on, in maintenance mode or in another cluster", "{{ strangers }}"]
      - - "Did not answer, and taken to be off"
        - >-
          {{ ([] if power_problems else nodes | reject('in', power_stopped + power_confirmed + strangers) | list)
             + fates | selectattr(1, 'eq', 'silent') | map('first') | list }}
    problems: >-
      {{ ([power_workloads.msg] if power_workloads is failed else []) + power_problems + power_host_problems
         + ([still_on | join(', ') ~ ': on, but not reached by SSH, so not switched off'] if still_on else [])
         + ([] if are_hosts_off else power_vm_problems)
         + fates | selectattr(1, 'eq', 'left out') | map('join', ' was ') | list }}
  block:
    - name: Say what is off
      rplay.builtin.report:
        text: |
          {% for title, members in groups_of_lines if members %}
          {{ title }}: {{ members | join(', ') }}
          {% endfor %}
          playbooks/startup.yml brings it all back.

    - name: Require that every stage went well
      ansible.builtin.fail:
        msg: "The shutdown went on past these problems: {{ problems | join('; ') }}"
      when: problems | length > 0
