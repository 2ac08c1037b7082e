{{ include "lab.crd" (list "grafana.integreatly.org" "v1beta1" "GrafanaDashboard" "grafanadashboards" "Namespaced") }}
