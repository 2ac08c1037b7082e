apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  greeting: {{ .Values.greeting | quote }}
  values: {{ omit .Values "password" | toJson | quote }}
  version: {{ .Chart.Version | quote }}
{{- with .Values.password }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $.Release.Name }}
data:
  password: {{ b64enc . }}
{{- end }}
{{- with .Values.image }}
---
{{- $annotations := dict }}
{{- with $.Values.lateCrd }}
{{- $annotations = dict "lab.test/creates" (include "lab.lateCrds" (list .)) }}
{{- end }}
{{ include "lab.workload" (dict "kind" "Deployment" "name" $.Release.Name "image" . "annotations" $annotations) }}
{{- if hasKey $.Values "replicas" }}
  replicas: {{ $.Values.replicas }}
{{- end }}
{{- end }}
{{- with .Values.ports }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $.Release.Name }}
spec:
  selector: {app: {{ $.Release.Name }}}
  ports: {{ toJson . }}
{{- end }}
{{- with .Values.agent }}
---
{{ include "lab.workload" (dict "kind" "DaemonSet" "name" $.Release.Name "image" .) }}
      nodeSelector: {lab.test/agents: "true"}
      tolerations: [operator: Exists]
  updateStrategy:
    rollingUpdate: {maxUnavailable: 2}
{{- end }}
