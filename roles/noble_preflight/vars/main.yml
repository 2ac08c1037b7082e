---
noble_preflight_talos_dir: "{{ noble_talos_dir | default(playbook_dir ~ '/../talos') }}"
noble_preflight_talconfig: "{{ noble_talos_talconfig | default(noble_preflight_talos_dir ~ '/talconfig.yaml') }}"
noble_preflight_nodes: >-
  {{ (lookup('ansible.builtin.file', noble_preflight_talconfig) | from_yaml).nodes | default([])
     if noble_preflight_talconfig is file else [] }}
noble_preflight_control_planes: >-
  {{ noble_preflight_nodes | selectattr('controlPlane', 'defined') | selectattr('controlPlane')
     | map(attribute='ipAddress') | map('split', ',') | flatten | map('trim') | list }}
# The shipped examples are from 192.0.2.0/24, and are never dialled.
noble_preflight_example: '^(https?://)?192[.]0[.]2[.]'
noble_preflight_fallbacks: >-
  {{ [noble_k8s_api_server_fallback or noble_preflight_control_planes] | flatten
     | reject('match', noble_preflight_example) | list
     if noble_k8s_api_server_auto_fallback | bool and not noble_k8s_api_server_override else [] }}
noble_preflight_has_kubeconfig: "{{ noble_kubeconfig.split(':') | map('expanduser') | select('file') | list | length > 0 }}"
