# The chart's defaults also read Docker's folder and the systemd journal, and Talos has neither.
daemonSetVolumes:
  - name: varlog
    hostPath:
      path: /var/log
daemonSetVolumeMounts:
  - name: varlog
    mountPath: /var/log
    readOnly: true

tolerations:
  - key: node-role.kubernetes.io/control-plane
    operator: Exists
    effect: NoSchedule

config:
  inputs: |
    [INPUT]
        Name tail
        Path /var/log/containers/*.log
        multiline.parser cri
        Tag kube.*
        Mem_Buf_Limit 16MB
        Skip_Long_Lines On
  outputs: |
    [OUTPUT]
        Name loki
        Match kube.*
        Host loki.loki.svc
        Port 3100
        Labels job=fluent-bit, namespace=$kubernetes['namespace_name'], container=$kubernetes['container_name']
