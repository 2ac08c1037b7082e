# playbooks/noble.yml reads the chart, version, namespace and values file from here too.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: noble-cert-manager
  namespace: argocd
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
    namespace: cert-manager
  sources:
    - repoURL: https://charts.jetstack.io
      chart: cert-manager
      targetRevision: v1.21.1
      helm:
        releaseName: cert-manager
        valueFiles:
          - $values/clusters/noble/bootstrap/cert-manager/values.yaml
    # noble.yml puts the root Application's repository and branch here.
    - repoURL: https://git.example.com/you/homelab.git
      targetRevision: main
      ref: values
  syncPolicy:
    syncOptions:
      - ServerSideApply=true
