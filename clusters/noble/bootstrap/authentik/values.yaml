# playbooks/noble.yml makes the Secret authentik-credentials from .env.
global:
  env:
    - name: AUTHENTIK_SECRET_KEY
      valueFrom:
        secretKeyRef: {name: authentik-credentials, key: secret-key}
    - name: AUTHENTIK_POSTGRESQL__PASSWORD
      valueFrom:
        secretKeyRef: {name: authentik-credentials, key: postgres-password}
    - name: AUTHENTIK_BOOTSTRAP_PASSWORD
      valueFrom:
        secretKeyRef: {name: authentik-credentials, key: bootstrap-password}

postgresql:
  enabled: true
  auth:
    existingSecret: authentik-credentials
    secretKeys:
      adminPasswordKey: postgres-password
      userPasswordKey: postgres-password
  primary:
    persistence:
      storageClass: longhorn
      size: 8Gi
