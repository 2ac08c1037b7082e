{{ include "lab.crd" (list "fluxcd.controlplane.io" "v1" "FluxInstance" "fluxinstances" "Namespaced") }}
---
{{ include "lab.crd" (list "helm.toolkit.fluxcd.io" "v2" "HelmRelease" "helmreleases" "Namespaced") }}
