---
# The settings that most sites change. Each role's defaults/main.yml has the rest.

# Use this URL in place of the kubeconfig's, such as https://CONTROL-PLANE:6443.
noble_k8s_api_server_override: ""
# If the kubeconfig's address (usually the VIP) does not answer, try the talconfig's control planes.
noble_k8s_api_server_auto_fallback: true

# Free addresses on the nodes' network for LoadBalancer Services, as ranges or CIDR blocks.
noble_metallb_addresses: [192.0.2.100-192.0.2.120]
# Or let Cilium announce them, and the API's address too.
# noble_load_balancer: cilium
# noble_cilium_addresses: [192.0.2.100-192.0.2.120]
# noble_cilium_api_vip: 192.0.2.10

# kube-vip gives the Kubernetes API a second shared address, which must not be the talconfig's vip.
# The talconfig has it too: under additionalApiServerCertSans, and twice in the control planes' patch.
noble_kube_vip_install: true
noble_kube_vip_address: 192.0.2.9

# If false, and .env has no CLOUDFLARE_DNS_API_TOKEN, cert-manager is installed without issuers.
noble_cert_manager_require_cloudflare_secret: true
# The contact for your Let's Encrypt account. It may be empty.
noble_acme_email: ""

# Optional components. .env.sample lists their secrets.
noble_newt_install: false
noble_authentik_install: false
noble_velero_install: false
noble_velero_s3_bucket: ""
# Empty means Amazon's S3.
noble_velero_s3_url: ""

# One chart repository that serves every chart, in place of their own.
noble_chart_mirror: ""

# Create noble-bootstrap-root and the app-of-apps leaves, on manual sync. First put your Git
# repository's URL in clusters/noble/bootstrap/argocd/bootstrap-root-application.yaml.
noble_argocd_apply_bootstrap_root_application: true
