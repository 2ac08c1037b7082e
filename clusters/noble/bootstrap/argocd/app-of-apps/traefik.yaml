# playbooks/noble.yml reads the chart, version, namespace and values file from here too.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: noble-traefik
  namespace: argocd
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
    namespace: traefik
  sources:
    - repoURL: https://traefik.github.io/charts
      chart: traefik
      targetRevision: 41.3.0
      helm:
        releaseName: traefik
        valueFiles:
          - $values/clusters/noble/bootstrap/traefik/values.yaml
    # noble.yml puts the root Application's repository and branch here.
    - repoURL: https://git.example.com/you/homelab.git
      targetRevision: main
      ref: values
  syncPolicy:
    syncOptions:
      - ServerSideApply=true
