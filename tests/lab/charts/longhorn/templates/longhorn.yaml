apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: longhorn
provisioner: driver.longhorn.io
---
{{ include "lab.workload" (dict "kind" "DaemonSet" "name" "longhorn-csi-plugin") }}
{{- if dig "networkPolicies" "restrictInternalTraffic" true .Values.AsMap }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: instance-manager
spec:
  podSelector: {}
{{- end }}
