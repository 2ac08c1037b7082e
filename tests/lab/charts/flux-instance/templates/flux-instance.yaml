apiVersion: fluxcd.controlplane.io/v1
kind: FluxInstance
metadata:
  name: flux
spec:
  sync: {{ toJson .Values.instance.sync }}
# No operator runs here to report it.
status:
  conditions: [{type: Ready, status: "True"}]
