apiVersion: v1
kind: ConfigMap
metadata:
  name: spegel
data:
  path: {{ .Values.spegel.containerdRegistryConfigPath }}
