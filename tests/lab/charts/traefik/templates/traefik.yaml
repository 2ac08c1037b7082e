{{ include "lab.workload" (dict "kind" "Deployment" "name" "traefik") }}
---
apiVersion: v1
kind: Service
metadata:
  name: traefik
spec:
  type: LoadBalancer
  ports: [{port: 443}]
