grafana:
  admin:
    existingSecret: ""
