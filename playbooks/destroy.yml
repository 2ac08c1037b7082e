---
# Deletes the site's own VMs, so that deploy.yml can start again. It asks for the cluster's name, or takes it as
#   -e noble_destroy_confirm=NAME
- name: Delete the cluster's VMs
  hosts: localhost
  connection: local
  gather_facts: false
  roles:
    - lab_destroy
