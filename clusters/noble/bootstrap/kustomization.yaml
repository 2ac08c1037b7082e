# What noble-bootstrap-root tracks. The root itself, the app-of-apps leaves and the SOPS files stay
# out, so that self-heal cannot undo a hand-over.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../apps
