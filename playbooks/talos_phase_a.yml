---
# Takes the nodes of talos/talconfig.yaml from maintenance mode to a running Kubernetes API, and writes
# talos/kubeconfig. Run it again after editing the talconfig.
- name: Talos - configure the nodes and bootstrap the cluster
  hosts: localhost
  connection: local
  gather_facts: false
  roles:
    - talos_phase_a
