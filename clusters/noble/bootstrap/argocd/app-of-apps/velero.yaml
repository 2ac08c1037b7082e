# playbooks/noble.yml reads the chart, version, namespace and values file from here too.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: noble-velero
  namespace: argocd
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
    namespace: velero
  sources:
    - repoURL: https://vmware-tanzu.github.io/helm-charts
      chart: velero
      targetRevision: 12.1.0
      helm:
        releaseName: velero
        valueFiles:
          - $values/clusters/noble/bootstrap/velero/values.yaml
    # noble.yml puts the root Application's repository and branch here.
    - repoURL: https://git.example.com/you/homelab.git
      targetRevision: main
      ref: values
  syncPolicy:
    syncOptions:
      - ServerSideApply=true
