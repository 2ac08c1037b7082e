---
# Turns on automated sync, with prune and self-heal.
#
#   rplay playbooks/argocd_cutover.yml                      noble-bootstrap-root
#   -e noble_argocd_cutover_leaves=traefik,loki             those releases too
#   -e noble_argocd_cutover_undo=true                       back to manual sync
#   -e noble_argocd_remove_stale=noble-platform             remove an old Application, and keep its workloads
- name: Argo CD - hand over
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Check the Kubernetes API
      ansible.builtin.import_role:
        name: noble_preflight

    - name: Read the Applications
      ansible.builtin.import_role:
        name: noble_platform
        tasks_from: applications

    - name: Hand over
      ansible.builtin.import_role:
        name: noble_argocd
        tasks_from: cutover
