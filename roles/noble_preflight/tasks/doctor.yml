---
- name: Look for the API
  ansible.builtin.import_tasks: find.yml
  vars:
    noble_k8s_api_timeout: 5

- name: Report the API
  ansible.builtin.debug:
    msg: >-
      {{ 'The Kubernetes API answers at ' ~ noble_api.server ~ ('; ' ~ noble_cluster.note if noble_cluster.note else '')
         if noble_api.server is defined
         else 'There is no Kubernetes API to check yet; the talos phase writes the kubeconfig' }}
  when: noble_api.server is defined or noble_api.unknown is defined
