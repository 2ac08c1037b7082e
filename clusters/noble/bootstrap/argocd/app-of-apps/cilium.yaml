# playbooks/noble.yml reads the chart, version, namespace and values file from here too.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: noble-cilium
  namespace: argocd
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
    namespace: kube-system
  sources:
    - repoURL: https://helm.cilium.io
      chart: cilium
      targetRevision: 1.20.0
      helm:
        releaseName: cilium
        valueFiles:
          - $values/clusters/noble/bootstrap/cilium/values.yaml
    # noble.yml puts the root Application's repository and branch here.
    - repoURL: https://git.example.com/you/homelab.git
      targetRevision: main
      ref: values
  # The chart makes new certificates each time that Argo CD renders it.
  ignoreDifferences:
    - {kind: Secret, name: cilium-ca, jsonPointers: [/data]}
    - {kind: Secret, name: hubble-server-certs, jsonPointers: [/data]}
  syncPolicy:
    syncOptions:
      - ServerSideApply=true
      - RespectIgnoreDifferences=true
