{{ include "lab.workload" (dict "kind" "Deployment" "name" "kyverno-admission-controller") }}
