{{ include "lab.crd" (list "gateway.envoyproxy.io" "v1alpha1" "EnvoyProxy" "envoyproxies" "Namespaced") }}
