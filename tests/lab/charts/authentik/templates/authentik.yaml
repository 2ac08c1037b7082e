{{- include "lab.needsSecret" (list . .Values.postgresql.auth.existingSecret) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: authentik
