apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: alertmanagerconfigs.monitoring.coreos.com
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: AlertmanagerConfig, plural: alertmanagerconfigs}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          # The real chart has both of these: braces that are no template, and a bare `=`, a type in YAML 1.1.
          description: "{{ .Labels }}"
          properties:
            matchType:
              type: string
              enum:
                - =
                - =~
