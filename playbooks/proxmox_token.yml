---
# Gives the site an API token that can manage VMs and nothing else, and the CA by which it knows the API.
# With a login of your own in proxmox_api, it does nothing.
- name: Proxmox - the site's API token
  hosts: "{{ proxmox_play_hosts | default('proxmox_hosts') }}"
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Make or renew it on the first host, whose API the site uses
      ansible.builtin.include_role:
        name: proxmox_token
      when:
        - inventory_hostname == groups.proxmox_hosts[0]
        - not (proxmox_api.token_id | default('') or proxmox_api.password | default(''))
        - proxmox_token_is_wanted | default(true) | bool
