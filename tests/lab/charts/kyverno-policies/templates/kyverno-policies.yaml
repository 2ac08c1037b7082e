apiVersion: v1
kind: ConfigMap
metadata:
  name: kyverno-policies
