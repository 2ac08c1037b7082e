# playbooks/noble.yml reads the chart, version, namespace and values file from here too.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: noble-argocd
  namespace: argocd
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
    namespace: argocd
  sources:
    - repoURL: https://argoproj.github.io/argo-helm
      chart: argo-cd
      targetRevision: 10.1.1
      helm:
        releaseName: argocd
        valueFiles:
          - $values/clusters/noble/bootstrap/argocd/values.yaml
    # noble.yml puts the root Application's repository and branch here.
    - repoURL: https://git.example.com/you/homelab.git
      targetRevision: main
      ref: values
  syncPolicy:
    syncOptions:
      - ServerSideApply=true
