---
proxmox_releases: {bookworm: 8, trixie: 9}

# Followed by an API path, this prints the answer as JSON.
proxmox_get: timeout {{ proxmox_query_timeout | int }} pvesh get
proxmox_as_json: --output-format json
# A timeout divided by this is a number of retries.
proxmox_seconds_per_poll: "{{ [proxmox_poll_interval | int, 1] | max }}"

# These follow from tasks/status.yml. A host outside any cluster has an empty proxmox_membership.
proxmox_status: "{{ proxmox_status_query.stdout | from_json }}"
proxmox_membership: "{{ proxmox_status | selectattr('type', 'eq', 'cluster') | first | default({}) }}"
proxmox_nodes: "{{ proxmox_status | selectattr('type', 'eq', 'node') | list }}"
proxmox_node: "{{ (proxmox_nodes | selectattr('local') | first).name }}"
