# One process, on one Longhorn volume.
deploymentMode: Monolithic
singleBinary:
  replicas: 1
  persistence:
    storageClass: longhorn
    size: 20Gi
    # Otherwise the volume goes when the StatefulSet is pruned or scaled down.
    enableStatefulSetAutoDeletePVC: false
read:
  replicas: 0
write:
  replicas: 0
backend:
  replicas: 0

loki:
  auth_enabled: false
  commonConfig:
    replication_factor: 1
  storage:
    type: filesystem
  schemaConfig:
    configs:
      - from: "2025-01-01"
        store: tsdb
        object_store: filesystem
        schema: v13
        index:
          prefix: index_
          period: 24h
  # Without retention, the volume fills up.
  limits_config:
    retention_period: 336h
  compactor:
    retention_enabled: true
    delete_request_store: filesystem

# The caches alone would ask for 9 GiB of memory.
chunksCache:
  enabled: false
resultsCache:
  enabled: false
gateway:
  enabled: false
lokiCanary:
  enabled: false
test:
  enabled: false
