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

# These follow from tasks/boot_state.yml.
proxmox_boot: "{{ proxmox_boot_query.stdout | from_json }}"
proxmox_needs_reboot: "{{ proxmox_boot.flagged or proxmox_boot.running != proxmox_boot.due }}"

# For tasks/step.yml. The scripts in files/ travel on standard input, so that nothing is left on the host.
proxmox_scripts:
  [pve, pve_ceph, pve_ha, pve_guests, pve_packages, pve_plan, pve_upgrade, pve_storage, pve_token, pve_power, pve_status]
proxmox_loader: |
  import json, sys, types
  job = json.load(sys.stdin)
  for name, text in job["scripts"]: exec(text, vars(sys.modules.setdefault(name, types.ModuleType(name))))
  sys.modules["pve"].main(job)
proxmox_job:
  step: "{{ step }}"
  scripts: >-
    {{ proxmox_scripts | zip(query('ansible.builtin.file',
       *([role_path ~ '/../proxmox_common/files/'] | product(proxmox_scripts, ['.py']) | map('join') | list))) | list }}
  settings: "{{ proxmox_step_basics | combine(proxmox_step_settings | default({}), step_settings | default({})) }}"
proxmox_step_basics:
  host: "{{ step_host | default(inventory_hostname) }}"
  dry_run: "{{ ansible_check_mode }}"
  timeout: "{{ proxmox_query_timeout }}"
  query_timeout: "{{ proxmox_query_timeout }}"
  poll_interval: "{{ proxmox_poll_interval }}"
# What the last step returned, with the `changes` that it made.
proxmox_answer: "{{ proxmox_step.stdout | default('{}', true) | from_json }}"

proxmox_vm_tag: rplay-{{ talos_cluster.cluster_name | lower | regex_replace('[^a-z0-9_.-]', '-') }}
proxmox_token_file: "{{ proxmox_access_dir }}/token.json"
proxmox_ca_file: "{{ proxmox_access_dir }}/pve-root-ca.pem"
proxmox_stored_token: "{{ lookup('ansible.builtin.file', proxmox_token_file) | from_json if proxmox_token_file is file else {} }}"

# By these a host tells whether this run is on it, or in one of its guests.
proxmox_controller:
  identity: "{{ lookup('ansible.builtin.pipe', 'uname -n; cat /etc/machine-id 2>/dev/null || true') }}"
  cards: "{{ lookup('ansible.builtin.pipe', 'cat /sys/class/net/*/address 2>/dev/null || true') }}"
