{{ include "lab.crd" (list "externaldns.k8s.io" "v1alpha1" "DNSEndpoint" "dnsendpoints" "Namespaced") | replace "\n  name: dnsendpoints" "\n  annotations: {api-approved.kubernetes.io: unapproved}\n  name: dnsendpoints" }}
---
{{ include "lab.workload" (dict "kind" "Deployment" "name" "external-dns") }}
