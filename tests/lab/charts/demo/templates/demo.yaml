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
{{- end }}
