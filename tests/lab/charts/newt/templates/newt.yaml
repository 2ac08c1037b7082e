{{- include "lab.needsSecret" (list . (first .Values.newtInstances).auth.existingSecretName) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: newt
