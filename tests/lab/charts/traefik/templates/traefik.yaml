{{ include "lab.workload" (dict "kind" "Deployment" "name" "traefik" "replicas" .Values.deployment.replicas) }}
---
apiVersion: v1
kind: Service
metadata:
  name: traefik
spec:
  type: LoadBalancer
  ports:
    {{- if dig "ports" "web" "expose" "default" true .Values.AsMap }}
    - {name: web, port: 80, protocol: TCP}
    {{- end }}
    - {name: websecure, port: {{ dig "ports" "websecure" "exposedPort" 443 .Values.AsMap }}, protocol: TCP}
{{- if dig "persistence" "enabled" false .Values.AsMap }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: traefik
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 128Mi}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: traefik-storage
{{- end }}
