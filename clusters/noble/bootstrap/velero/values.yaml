# configuration.backupStorageLocation comes from the noble_velero_s3_* variables.
credentials:
  existingSecret: velero-credentials
initContainers:
  - name: velero-plugin-for-aws
    image: velero/velero-plugin-for-aws:v1.14.0
    volumeMounts:
      - name: plugins
        mountPath: /target

# The node agent copies volumes file by file, so no snapshot controller is needed.
deployNodeAgent: true
snapshotsEnabled: false
configuration:
  defaultVolumesToFsBackup: true
