---
# Removes components that are switched off. Their CRDs, volumes, Secrets and namespaces stay, unless you say otherwise.
#
#   rplay playbooks/noble_remove.yml -e noble_remove=loki,fluent-bit [-e noble_remove_data=true]
- name: Platform - remove components
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Select every component, to know what each needs
      ansible.builtin.import_role:
        name: noble_platform

    - name: Check the Kubernetes API
      ansible.builtin.import_role:
        name: noble_preflight

    - name: Read the Applications
      ansible.builtin.import_role:
        name: noble_platform
        tasks_from: applications

    - name: Remove
      ansible.builtin.import_role:
        name: noble_platform
        tasks_from: remove
