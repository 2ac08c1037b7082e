---
# Installs the platform on a running cluster, then registers it with Argo CD.
#
#   -t noble    every component          -t cilium, -t argocd_install, ...   one component
#   -t argocd   the Argo CD Applications
- name: Platform - install the components and register them with Argo CD
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    # The tagged tasks only say what is wanted. One task then installs it all, concurrently.
    - name: Select the components
      ansible.builtin.import_role:
        name: noble_platform
      tags: [noble]

    - name: Select the Argo CD Applications
      ansible.builtin.set_fact:
        noble_applications_selected: true
      tags: [argocd]

    # With `always`, skipping one component's tag does not skip this for the others.
    - name: Work on what is selected
      ansible.builtin.include_tasks: tasks/noble_selected.yml
      when: noble_picked | length > 0 or noble_applications_selected is defined
      tags: [always]
