//! The Proxmox VE REST API.
