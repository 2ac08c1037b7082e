---
# The other Proxmox roles depend on this one, so these apply to them all.

# Empty means the host's own release.
proxmox_repo_debian_codename: ""
# With false, apt's index is used as it is.
proxmox_apt_update: true
# Seconds to wait for another apt to finish.
proxmox_apt_lock_timeout: 300

# Seconds between two looks at something that is awaited, and the most that one look may take.
proxmox_poll_interval: 5
proxmox_query_timeout: 60

# Where proxmox_token.yml keeps the site's API token and the cluster's CA. Git ignores it.
proxmox_access_dir: "{{ playbook_dir }}/../proxmox"
