# Set repoURL and targetRevision to the Git repository that holds this site. While repoURL is the
# example, playbooks/noble.yml creates no Application.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: noble-bootstrap-root
  namespace: argocd
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
    namespace: argocd
  source:
    repoURL: https://git.example.com/you/homelab.git
    targetRevision: main
    path: clusters/noble/bootstrap
  syncPolicy:
    syncOptions:
      - CreateNamespace=true
