{{- include "lab.needsSecret" (list . .Values.connect.credentialsName) }}
{{ include "lab.workload" (dict "kind" "Deployment" "name" "onepassword-connect") }}
