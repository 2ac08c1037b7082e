apiVersion: v1
kind: ConfigMap
metadata:
  name: fluent-bit
