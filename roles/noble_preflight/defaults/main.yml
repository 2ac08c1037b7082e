---
# KUBECONFIG is used only if it has a context for this site's cluster, or if the site has no cluster of its own.
noble_kubeconfig: "{{ noble_preflight_offered or noble_preflight_talos_kubeconfig }}"

noble_k8s_api_server_override: ""
noble_k8s_api_server_auto_fallback: true
# Hosts or URLs to try when the kubeconfig's server does not answer. Empty means the talconfig's control planes.
noble_k8s_api_server_fallback: []
# Seconds to wait for a healthy API.
noble_k8s_api_timeout: 120
