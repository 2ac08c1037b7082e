{{- include "lab.needsSecret" (list . .Values.grafana.admin.existingSecret) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: grafana
