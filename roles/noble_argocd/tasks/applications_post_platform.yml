---
- name: Say that Argo CD has no repository yet
  ansible.builtin.debug:
    msg: >-
      No Application was created, because the repository URL is still the placeholder. Put yours in
      clusters/noble/bootstrap/argocd/bootstrap-root-application.yaml, and run this again with -t argocd.
  when:
    - noble_argocd_apply_bootstrap_root_application | bool
    - not noble_argocd_has_repository

- name: Register the platform with Argo CD
  when:
    - noble_argocd_apply_bootstrap_root_application | bool
    - noble_argocd_has_repository
  block:
    - name: Read the Applications as they are now
      ansible.builtin.import_role:
        name: noble_platform
        tasks_from: applications

    - name: Require Argo CD
      ansible.builtin.assert:
        that: noble_applications.api_found or ansible_check_mode
        fail_msg: Argo CD is not installed. Run playbooks/noble.yml with -t argocd_install first.
        quiet: true

    - name: Apply the repository Secret
      kubernetes.core.k8s:
        kubeconfig: "{{ noble_cluster.kubeconfig }}"
        context: "{{ noble_cluster.context }}"
        host: "{{ noble_api.server }}"
        # This removes the password when a key takes its place.
        apply: true
        server_side_apply: {field_manager: rplay, force_conflicts: true}
        definition:
          apiVersion: v1
          kind: Secret
          metadata:
            name: noble-repository
            namespace: argocd
            labels:
              argocd.argoproj.io/secret-type: repository
          data: "{{ dict(content.keys() | zip(content.values() | map('b64encode'))) }}"
      when: key != '' or password != ''
      vars:
        key: "{{ noble_env.ARGOCD_REPO_SSH_PRIVATE_KEY | default('') | trim }}"
        password: "{{ noble_env.ARGOCD_REPO_PASSWORD | default('') }}"
        login:
          username: "{{ noble_env.ARGOCD_REPO_USERNAME | default('') or 'git' }}"
          password: "{{ password }}"
        content: "{{ {'type': 'git', 'url': noble_argocd_repo_url} | combine({'sshPrivateKey': key ~ '\n'} if key else login) }}"

    - name: Guard the data
      ansible.builtin.import_tasks: guard.yml

    - name: Apply the app-of-apps leaves and the root Application
      rplay.k8s.argocd_applications:
        kubeconfig: "{{ noble_cluster.kubeconfig }}"
        context: "{{ noble_cluster.context }}"
        host: "{{ noble_api.server }}"
        definitions: "{{ noble_argocd_applications }}"
        repo_url: "{{ noble_argocd_repo_url }}"
        target_revision: "{{ noble_argocd_target_revision }}"
        allow_downgrade: "{{ noble_argocd_allow_downgrade }}"
      when: noble_applications.api_found

    - name: Say what a dry run cannot show yet
      ansible.builtin.debug:
        msg: "Once Argo CD is installed, these are created: {{ noble_argocd_applications | map(attribute='metadata.name') | join(', ') }}"
      changed_when: true
      when: not noble_applications.api_found
