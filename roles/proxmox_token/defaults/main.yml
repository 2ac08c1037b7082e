---
proxmox_token_user: rplay@pve
# A token's lifetime. A run in its last quarter replaces it.
proxmox_token_days: 365
