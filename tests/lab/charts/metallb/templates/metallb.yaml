{{ include "lab.crd" (list "metallb.io" "v1beta1" "IPAddressPool" "ipaddresspools" "Namespaced") }}
---
{{ include "lab.crd" (list "metallb.io" "v1beta1" "L2Advertisement" "l2advertisements" "Namespaced") }}
---
{{ include "lab.workload" (dict "kind" "Deployment" "name" "metallb-controller") }}
