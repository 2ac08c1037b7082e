{{- $checksum := ternary (dict "checksum" (toJson .Values | sha256sum)) dict (.Values.rollOutCiliumPods | default false) }}
{{ include "lab.workload" (dict "kind" "DaemonSet" "name" "cilium" "image" .Values.standInImage "annotations" $checksum) }}
---
{{- $announces := dig "l2announcements" "enabled" false .Values.AsMap }}
{{- $kinds := list (list "cilium.io" "v2" "CiliumNode" "ciliumnodes" "Cluster") }}
{{- $kinds = append $kinds (list "cilium.io" "v2" "CiliumLoadBalancerIPPool" "ciliumloadbalancerippools" "Cluster") }}
{{- $kinds = append $kinds (list "cilium.io" "v2alpha1" "CiliumL2AnnouncementPolicy" "ciliuml2announcementpolicies" "Cluster") }}
{{ include "lab.workload" (dict "kind" "Deployment" "name" "cilium-operator" "image" .Values.standInImage "annotations" (dict "lab.test/creates" (include "lab.lateCrds" $kinds))) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cilium-config
data:
  enable-l2-announcements: {{ $announces | quote }}
{{- with .Values.standInJobImage }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: certificates-{{ . }}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: {{ . }}}]
{{- end }}
