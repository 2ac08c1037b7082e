apiVersion: external-secrets.io/v1
kind: ClusterSecretStore
metadata:
  name: onepassword-connect
spec:
  provider:
    onepassword:
      connectHost: http://onepassword-connect.external-secrets.svc:8080
      vaults:
        homelab: 1
      auth:
        secretRef:
          connectTokenSecretRef: {name: onepassword-connect, namespace: external-secrets, key: token}
