apiVersion: v1
kind: Secret
metadata:
  name: cloudflare-tunnel
  namespace: network
stringData:
  id: ref+op://homelab/cloudflare/tunnel-id
  # A plus sign ends a reference that is part of a longer text.
  hostname: ref+op://homelab/cloudflare/tunnel-id+.cfargotunnel.com
