---
dependencies:
  - proxmox_common
