---
# This role runs on localhost, and takes its settings from the first Proxmox host's variables.
# inventory/group_vars/proxmox_hosts.yml describes them.
proxmox_first_host: "{{ groups.proxmox_hosts[0] }}"
proxmox_api_urls: >-
  {%- set urls = [] -%}
  {%- for host in groups.proxmox_hosts -%}
  {%-   set address = hostvars[host].ansible_host | default(host) -%}
  {%-   set _ = urls.append('https://' ~ ('[%s]' if ':' in address else '%s') | format(address) ~ ':8006') -%}
  {%- endfor -%}
  {{ urls }}
proxmox_own_api: "{{ hostvars[proxmox_first_host].proxmox_api | default({}, true) }}"
proxmox_uses_site_token: "{{ not (proxmox_own_api.token_id | default('') or proxmox_own_api.password | default('')) }}"
proxmox_site_access: >-
  {{ proxmox_stored_token | combine({} if proxmox_own_api.fingerprint | default('') else {'ca_file': proxmox_ca_file}) }}
proxmox_api_access: >-
  {{ {'url': proxmox_api_urls[0], 'fallback_urls': [] if 'url' in proxmox_own_api else proxmox_api_urls[1:]}
     | combine(proxmox_site_access if proxmox_uses_site_token else {}, proxmox_own_api) }}
# Only a dry run goes on without one: the real run would have made it.
proxmox_has_login: "{{ not proxmox_uses_site_token or proxmox_token_file is file }}"
proxmox_declared_vms: "{{ hostvars[proxmox_first_host].proxmox_vms }}"
proxmox_declared_defaults: "{{ hostvars[proxmox_first_host].proxmox_vm_defaults | default({}, true) }}"
proxmox_vm_agents:
  api: "{{ proxmox_api_access }}"
  names: "{{ proxmox_declared_vms | map(attribute='name') | list }}"
  tag: "{{ proxmox_vm_tag }}"
proxmox_restarts: "{{ proxmox_vm_restart | default(hostvars[proxmox_first_host].proxmox_vm_restart) | default(false) | bool }}"
proxmox_new_vms: "{{ proxmox_declared_vms | rejectattr('name', 'in', proxmox_existing.vms) | list }}"
proxmox_outdated_vms: "{{ proxmox_adjusted.results | selectattr('needs_restart') | map(attribute='proxmox_vm') | list }}"
proxmox_talconfig: "{{ lookup('ansible.builtin.file', noble_talos_talconfig) | regex_replace('[$][{][^}]*[}]', 'x') | from_yaml }}"

# These follow from the loop variable proxmox_vm.
proxmox_vm_settings: "{{ {'iso_storage': 'local'} | combine(proxmox_declared_defaults, proxmox_vm) }}"
proxmox_vm_talos: "{{ talos_cluster.nodes | selectattr('hostname', 'eq', proxmox_vm.name) | first }}"
# The URL holds the schematic and the version, so each image gets a name of its own.
proxmox_vm_iso: talos-{{ talos_cluster.talos_version }}-{{ (proxmox_vm_talos.iso_url | hash('sha256'))[:12] }}.iso
proxmox_vm_entry: >-
  {{ proxmox_talconfig['worker' if proxmox_vm_talos.role == 'worker' else 'controlPlane'] | default({}, true)
     | combine(proxmox_talconfig.nodes[(talos_cluster.nodes | map(attribute='hostname') | list).index(proxmox_vm.name)]) }}
# The settings pass through as they are, so that the module rejects a misspelt one.
proxmox_vm_arguments: >-
  {{ proxmox_vm_settings | dict2items | rejectattr('key', 'in', ['iso_storage', 'iso_checksum']) | items2dict
     | combine({'api': proxmox_api_access, 'tag': proxmox_vm_tag, 'restart': false,
                'iso': proxmox_vm_settings.iso_storage ~ ':iso/' ~ proxmox_vm_iso}) }}
