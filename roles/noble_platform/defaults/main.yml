---
# Paths in the Argo CD Applications start here.
noble_repo_root: "{{ playbook_dir | dirname }}"
# The cluster's own folder in it.
noble_cluster_dir: clusters/noble
noble_bootstrap_dir: "{{ noble_repo_root }}/{{ noble_cluster_dir }}/bootstrap"
noble_secrets_dir: "{{ noble_repo_root }}/{{ noble_cluster_dir }}/secrets"
noble_components_file: "{{ noble_repo_root }}/{{ noble_cluster_dir }}/components.yml"
noble_env_file: "{{ noble_repo_root }}/.env"

noble_chart_mirror: ""
# For each release's Helm run, waits and manifests.
noble_helm_timeout: 10m
noble_helm_concurrency: 6
# Adopt objects that neither Helm nor Argo CD made.
noble_helm_take_ownership: false
# What to repair in an otherwise unchanged release: ignore, missing (objects) or edited (fields too).
noble_drift: missing

# What gives LoadBalancer Services their addresses: metallb or cilium.
noble_load_balancer: metallb
noble_metallb_addresses: []
noble_cilium_addresses: []
# Regular expressions for the interfaces to announce on. Empty means all.
noble_cilium_interfaces: []
# An IPv4 address at which Cilium announces the Kubernetes API, usually that of the talconfig's endpoint.
noble_cilium_api_vip: ""
noble_kube_vip_install: true
noble_kube_vip_address: ""
noble_cert_manager_require_cloudflare_secret: true
noble_acme_email: ""
# Every component has such a switch. The others are on.
noble_newt_install: false
noble_authentik_install: false
noble_velero_install: false
noble_velero_s3_bucket: ""
noble_velero_s3_url: ""
noble_velero_s3_region: us-east-1

# For playbooks/noble_remove.yml: the components, and whether their data goes too.
noble_remove: []
noble_remove_data: false

# Filled by tasks/main.yml.
noble_components: []
