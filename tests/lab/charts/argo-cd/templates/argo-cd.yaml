{{ include "lab.crd" (list "argoproj.io" "v1alpha1" "Application" "applications" "Namespaced") }}
---
{{ include "lab.workload" (dict "kind" "Deployment" "name" "argocd-server" "image" .Values.standInImage) }}
