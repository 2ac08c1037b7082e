{{- include "lab.needsSecret" (list . .Values.credentials.existingSecret) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: velero
