{{ include "lab.crd" (list "cert-manager.io" "v1" "ClusterIssuer" "clusterissuers" "Cluster") }}
