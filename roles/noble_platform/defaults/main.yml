---
# Paths in the Argo CD Applications start here.
noble_repo_root: "{{ playbook_dir }}/.."
noble_bootstrap_dir: "{{ noble_repo_root }}/clusters/noble/bootstrap"

noble_chart_mirror: ""
# For each release's Helm run, waits and manifests.
noble_helm_timeout: 10m
noble_helm_concurrency: 6
# What to repair in an otherwise unchanged release: ignore, missing (objects) or edited (fields too).
noble_drift: missing

# Filled by tasks/main.yml.
noble_components: []
