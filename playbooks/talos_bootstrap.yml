---
# Writes talos/talsecret.yaml (once) and talos/out/. It changes no node; talos_phase_a.yml does.
- name: Talos - generate the secrets and machine configs
  hosts: localhost
  connection: local
  gather_facts: false
  roles:
    - talos_bootstrap
