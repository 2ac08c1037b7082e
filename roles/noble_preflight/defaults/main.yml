---
noble_kubeconfig: >-
  {{ lookup('ansible.builtin.env', 'KUBECONFIG')
     or noble_talos_kubeconfig | default(noble_preflight_talos_dir ~ '/kubeconfig') }}

noble_k8s_api_server_override: ""
noble_k8s_api_server_auto_fallback: true
# Hosts or URLs to try when the kubeconfig's server does not answer. Empty means the talconfig's control planes.
noble_k8s_api_server_fallback: []
# Seconds to wait for a healthy API.
noble_k8s_api_timeout: 120
