---
noble_preflight_talos_dir: "{{ [playbook_dir | dirname, noble_talos_dir | default('talos') | expanduser] | path_join }}"
noble_preflight_talconfig: "{{ noble_talos_talconfig | default(noble_preflight_talos_dir ~ '/talconfig.yaml') }}"
noble_preflight_output_dir: "{{ noble_talos_output_dir | default(noble_preflight_talos_dir ~ '/out') }}"
noble_preflight_talos: >-
  {{ lookup('ansible.builtin.file', noble_preflight_talconfig) | from_yaml if noble_preflight_talconfig is file else {} }}
noble_preflight_nodes: "{{ noble_preflight_talos.nodes | default([]) }}"
noble_preflight_control_planes: >-
  {{ noble_preflight_nodes | selectattr('controlPlane', 'defined') | selectattr('controlPlane')
     | map(attribute='ipAddress') | map('split', ',') | flatten | map('trim') | list }}
# The shipped examples are from 192.0.2.0/24, and are never dialled.
noble_preflight_example: '^(https?://)?192[.]0[.]2[.]'
noble_preflight_fallbacks: >-
  {{ [noble_k8s_api_server_fallback or noble_preflight_control_planes] | flatten
     | reject('match', noble_preflight_example) | list
     if noble_k8s_api_server_auto_fallback | bool and not noble_k8s_api_server_override else [] }}

noble_preflight_offered: "{{ lookup('ansible.builtin.env', 'KUBECONFIG') }}"
noble_preflight_talos_kubeconfig: "{{ noble_talos_kubeconfig | default(noble_preflight_talos_dir ~ '/kubeconfig') }}"
noble_preflight_own: "{{ noble_preflight_talos_kubeconfig if noble_kubeconfig == noble_preflight_offered else noble_kubeconfig }}"
# The Talos phase of this dry run has yet to make the cluster, so no kubeconfig can be for it.
noble_preflight_is_early: >-
  {{ ansible_check_mode and talos_etcd is defined and (talos_etcd is changed or talos_cluster.secrets_file is none and talos_kubeconfig.context is not defined) }}
