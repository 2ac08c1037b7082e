---
# Takes Talos nodes from maintenance mode to a cluster that Flux runs.
#
#   rplay playbooks/flux_bootstrap.yml            every stage, after a confirmation
#   rplay playbooks/flux_bootstrap.yml -t STAGE   talos, kube, kubeconfig, wait, namespaces, resources, crds or apps
- name: Flux - bootstrap the cluster
  hosts: localhost
  connection: local
  gather_facts: false
  roles:
    - flux_bootstrap
