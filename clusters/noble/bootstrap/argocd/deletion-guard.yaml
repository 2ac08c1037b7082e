# The API server refuses Argo CD the deletion of what holds data, whichever push or Application asks for it.
# To confirm one, delete the object yourself. playbooks/noble.yml and the cutover apply this file.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: noble-argocd-deletion-guard
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: [namespaces, persistentvolumes, persistentvolumeclaims]
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: [customresourcedefinitions]
  validations:
    - expression: "!request.userInfo.username.startsWith('system:serviceaccount:argocd:')"
      message: this would delete data. If you mean that, delete the object yourself with kubectl
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: noble-argocd-deletion-guard
spec:
  policyName: noble-argocd-deletion-guard
  validationActions: [Deny]
