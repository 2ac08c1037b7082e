---
- name: Read the talconfig
  rplay.talos.config:
    talconfig: "{{ flux_talconfig }}"
    output_dir: "{{ flux_talos_config_dir }}"
    generate: false
  register: flux_talos
  when: flux_talconfig is file and flux_uses_talos

- name: Find the nodes
  ansible.builtin.set_fact:
    flux_nodes: "{{ flux_talos.nodes | default(flux_rendered_nodes) }}"
  when: flux_uses_talos

- name: Read the charts and values of the apps
  rplay.k8s.flux_charts:
    path: "{{ flux_apps_dir }}"
    apps: "{{ flux_apps if 'apps' in flux_stages else [] }}"
    crd_charts: "{{ flux_crd_charts if 'crds' in flux_stages else [] }}"
    substitutions: "{{ flux_substitutions }}"
    registry_mirror: "{{ flux_registry_mirror }}"
    plain_http: "{{ flux_registry_plain_http }}"
    timeout: "{{ flux_timeout }}"
    example: "{{ flux_example }}"
  register: flux_charts
  when: flux_stages | intersect(['crds', 'apps']) | length > 0

- name: Require a repository that the selected stages can use
  ansible.builtin.assert:
    that: problems | length == 0
    fail_msg: "{{ (['Nothing was changed.'] + problems) | join('\n') }}"
    quiet: true
  vars:
    problems: "{{ lookup('ansible.builtin.template', 'problems.txt.j2') | default('', true) | split('\n') | select | list }}"

- name: Read the namespaces
  when: "'namespaces' in flux_stages"
  block:
    - name: List the app folders
      ansible.builtin.find:
        paths: ["{{ flux_apps_dir }}"]
        file_type: directory
      register: flux_folders

    - name: Take a Namespace from each
      ansible.builtin.set_fact:
        flux_namespaces: "{{ flux_declared_namespaces }}"

    - name: Require namespaces without Flux's variables
      ansible.builtin.assert:
        that: flux_namespaces | to_json is not search('[$][{]')
        fail_msg: Nothing was changed. A Namespace in {{ flux_apps_dir }} has a ${VARIABLE}. Write its value there.
        quiet: true

- name: Read the bootstrap resources, with their secrets from 1Password
  rplay.k8s.resolve_secrets:
    definition: "{{ lookup('kubernetes.core.kustomize', dir=flux_resources_dir) }}"
  register: flux_resources
  when: "'resources' in flux_stages"
