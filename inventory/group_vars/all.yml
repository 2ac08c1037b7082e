---
# The settings that most sites change. Each role's defaults/main.yml has the rest.

# Use this URL in place of the kubeconfig's, such as https://CONTROL-PLANE:6443.
noble_k8s_api_server_override: ""
# If the kubeconfig's address (usually the VIP) does not answer, try the talconfig's control planes.
noble_k8s_api_server_auto_fallback: true

# One chart repository that serves every chart, in place of their own.
noble_chart_mirror: ""

# Create noble-bootstrap-root and the app-of-apps leaves, on manual sync. First put your Git
# repository's URL in clusters/noble/bootstrap/argocd/bootstrap-root-application.yaml.
noble_argocd_apply_bootstrap_root_application: true
