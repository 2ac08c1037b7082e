apiVersion: v1
kind: Secret
metadata:
  name: onepassword-connect
  namespace: external-secrets
stringData:
  1password-credentials.json: ref+op://homelab/connect/credentials
  token: ref+op://homelab/connect/token
