{{- include "lab.needsSecret" (list . .Values.credentials.existingSecret) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: velero
---
{{ include "lab.crd" (list "velero.io" "v1" "Backup" "backups" "Namespaced") }}
---
{{ include "lab.workload" (dict "kind" "StatefulSet" "name" "velero-cache") }}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: velero-cleanup
  annotations: {helm.sh/hook: pre-delete}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: stand-in}]
