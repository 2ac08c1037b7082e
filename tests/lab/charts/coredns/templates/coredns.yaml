apiVersion: v1
kind: Service
metadata:
  name: {{ .Values.service.name }}
spec:
  clusterIP: {{ .Values.service.clusterIP }}
  ports: [{port: 53}]
