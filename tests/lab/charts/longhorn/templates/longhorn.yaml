apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: longhorn
provisioner: driver.longhorn.io
---
{{ include "lab.workload" (dict "kind" "DaemonSet" "name" "longhorn-csi-plugin") }}
