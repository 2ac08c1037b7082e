# playbooks/noble.yml reads the chart, version, namespace and values file from here too.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: noble-newt
  namespace: argocd
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
    namespace: newt
  sources:
    - repoURL: https://charts.fossorial.io
      chart: newt
      targetRevision: 1.5.0
      helm:
        releaseName: newt
        valueFiles:
          - $values/clusters/noble/bootstrap/newt/values.yaml
    # noble.yml puts the root Application's repository and branch here.
    - repoURL: https://git.example.com/you/homelab.git
      targetRevision: main
      ref: values
  syncPolicy:
    syncOptions:
      - ServerSideApply=true
