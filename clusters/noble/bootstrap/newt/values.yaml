newtInstances:
  - name: main
    enabled: true
    auth:
      # playbooks/noble.yml makes this Secret from .env.
      existingSecretName: newt-credentials
