{{ include "lab.workload" (dict "kind" "DaemonSet" "name" "cilium" "image" .Values.standInImage) }}
---
{{- $crd := include "lab.lateCrd" (list "cilium.io" "v2" "CiliumNode" "ciliumnodes" "Cluster") }}
{{ include "lab.workload" (dict "kind" "Deployment" "name" "cilium-operator" "image" .Values.standInImage "annotations" (dict "lab.test/creates" $crd)) }}
