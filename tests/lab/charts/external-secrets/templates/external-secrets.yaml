{{ include "lab.crd" (list "external-secrets.io" "v1" "ClusterSecretStore" "clustersecretstores" "Cluster") }}
