---
# Included by noble.yml once its tags have selected something.
- name: Check, install, register
  tags: [always]
  block:
    - name: Check the secrets and settings
      ansible.builtin.import_role:
        name: noble_platform
        tasks_from: check

    - name: Check the Kubernetes API
      ansible.builtin.import_role:
        name: noble_preflight

    - name: Install the components
      ansible.builtin.import_role:
        name: noble_platform
        tasks_from: install
      when: noble_picked | length > 0

    # Last, so that Argo CD cannot adopt anything before Helm has installed it.
    - name: Apply the Argo CD Applications
      ansible.builtin.import_role:
        name: noble_argocd
        tasks_from: applications_post_platform
      when: noble_applications_selected is defined
