{{/* The repository adds this file to every stand-in chart. */}}

{{/* A workload, from (dict "kind" .. "name" ..), with optional "image", "replicas" and pod "annotations". */}}
{{- define "lab.workload" -}}
apiVersion: apps/v1
kind: {{ .kind }}
metadata:
  name: {{ .name }}
spec:
  {{- if kindIs "float64" .replicas }}
  replicas: {{ .replicas }}
  {{- end }}
  selector:
    matchLabels: {app: {{ .name }}}
  template:
    metadata:
      labels: {app: {{ .name }}}
      annotations: {{ .annotations | default dict | toJson }}
    spec:
      containers:
        - name: main
          image: {{ .image | default "stand-in" }}
{{- end }}

{{/* A CRD that takes any fields, from (list GROUP VERSION KIND PLURAL SCOPE). */}}
{{- define "lab.crd" -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ index . 3 }}.{{ index . 0 }}
spec:
  group: {{ index . 0 }}
  scope: {{ index . 4 }}
  names: {kind: {{ index . 2 }}, plural: {{ index . 3 }}}
  versions:
    - name: {{ index . 1 }}
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
{{- end }}

{{/* The value of `lab.test/creates` that makes the pretend kubelet register a list of CRDs after the pod starts. */}}
{{- define "lab.lateCrds" -}}
{{- $crds := dict -}}
{{- range . -}}
{{- $crd := include "lab.crd" . | fromYaml -}}
{{- $_ := set $crds (print "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" $crd.metadata.name) $crd -}}
{{- end -}}
{{- toJson $crds -}}
{{- end }}

{{/* Fails without a Secret, as the real chart's pods would, from (list . NAME). A dry run has no namespace. */}}
{{- define "lab.needsSecret" -}}
{{- $namespace := (first .).Release.Namespace -}}
{{- if and (lookup "v1" "Namespace" "" $namespace) (not (lookup "v1" "Secret" $namespace (last .))) -}}
{{- fail (print "there is no Secret " (last .)) -}}
{{- end -}}
{{- end }}
