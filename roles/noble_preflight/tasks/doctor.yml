---
- name: Look for the API
  ansible.builtin.import_tasks: main.yml
  vars:
    noble_k8s_api_timeout: 5
  when: noble_preflight_has_kubeconfig and noble_k8s_api_server_override is not match(noble_preflight_example)

- name: Report the API
  ansible.builtin.debug:
    msg: >-
      {{ 'The Kubernetes API answers at ' ~ noble_api.server if noble_api.server is defined
         else 'There is no Kubernetes API to check yet; the talos phase writes the kubeconfig' }}
  when: noble_api is not failed
