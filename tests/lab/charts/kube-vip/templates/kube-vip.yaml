apiVersion: v1
kind: ConfigMap
metadata:
  name: kube-vip
data:
  address: {{ required "config.address is required" .Values.config.address | quote }}
