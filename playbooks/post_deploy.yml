---
# Prints the cluster's state and the steps that remain, and proves that volumes, load balancers and issuers work.
# It leaves nothing behind.
- name: Platform - state and next steps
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

    - name: Report
      ansible.builtin.import_role:
        name: noble_argocd
        tasks_from: post_deploy
