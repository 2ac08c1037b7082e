---
flux_uses_talos: "{{ flux_stages | intersect(['talos', 'kube', 'kubeconfig', 'wait']) | length > 0 }}"
flux_talosconfig: "{{ flux_talos_config_dir }}/talosconfig"
flux_example: '(?<![0-9.])192[.]0[.]2[.]|git[.]example[.]com'

flux_client: >-
  {%- set file = lookup('ansible.builtin.file', flux_talosconfig) | from_yaml if flux_talosconfig is file else {} -%}
  {{ file.contexts[file.context] | default({}) }}

# Without a talconfig, each config is for the node of the talosconfig whose static address it holds.
flux_rendered_nodes: >-
  {%- set addresses = (flux_client.nodes | default([]) + flux_client.endpoints | default([])) | unique -%}
  {%- set nodes = [] -%}
  {%- for path in flux_rendered_files -%}
  {%-   set documents = lookup('ansible.builtin.file', path) | from_yaml_all | select | list -%}
  {%-   for main in documents | selectattr('machine', 'defined') -%}
  {%-     set links = main.machine.network.interfaces | default([]) + documents | selectattr('addresses', 'defined') | list -%}
  {%-     set held = (links | to_json) | regex_findall('"([0-9a-fA-F.:]+)/[0-9]+"') | select('in', addresses) | unique | list -%}
  {%-     set _ = nodes.append({
            'address': held[0] if held | length == 1 else '',
            'role': 'worker' if main.machine.type == 'worker' else 'controlplane',
            'config_file': path}) -%}
  {%-   endfor -%}
  {%- endfor -%}
  {{ nodes }}
flux_rendered_files: >-
  {{ query('ansible.builtin.fileglob', flux_talos_config_dir ~ '/*.yaml') if flux_talos_config_dir is directory else [] }}

flux_control_plane: "{{ flux_nodes | selectattr('role', 'eq', 'controlplane') | first }}"
flux_control_plane_config: >-
  {{ (lookup('ansible.builtin.file', flux_control_plane.config_file) | from_yaml_all
      | selectattr('machine', 'defined') | first).cluster.controlPlane }}
flux_node_server: >-
  https://{{ flux_control_plane.address | ansible.utils.ipwrap }}:{{ flux_control_plane_config.localAPIServerPort | default(6443) }}
flux_final_server: "{{ flux_load_balancer or flux_control_plane_config.endpoint }}"
flux_first_server: "{{ flux_final_server if flux_early_probe.server is defined else flux_node_server }}"
flux_fallback_servers: "{{ flux_client.endpoints | default([]) | reject('search', flux_example) | list }}"

# A folder's kustomization may declare its Namespace. Otherwise the folder's name is all there is.
flux_declared_namespaces: >-
  {%- set namespaces = [] -%}
  {%- for folder in flux_folders.files | map(attribute='path') | sort -%}
  {%-   set builds = [folder] | product(['/kustomization.yaml', '/kustomization.yml']) | map('join') | select('file') | list -%}
  {%-   set objects = lookup('kubernetes.core.kustomize', dir=folder) | from_yaml_all | select | list if builds else [] -%}
  {%-   set _ = namespaces.extend(
          objects | selectattr('kind', 'eq', 'Namespace') | list
          or [{'apiVersion': 'v1', 'kind': 'Namespace', 'metadata': {'name': folder | basename}}]) -%}
  {%- endfor -%}
  {{ namespaces }}

# Flux substitutes variables and patches what it installs, and a second bootstrap would undo that.
flux_handed_over: >-
  {%- set ids = [] -%}
  {%- for release in flux_live_releases.resources -%}
  {%-   if release.status.conditions | default([]) | selectattr('type', 'eq', 'Ready') | selectattr('status', 'eq', 'True') | list -%}
  {%-     set _ = ids.append(release.metadata.namespace ~ '/' ~ release.metadata.name) -%}
  {%-   endif -%}
  {%- endfor -%}
  {{ ids }}

flux_crds: >-
  {{ flux_renderings.results | map(attribute='stdout') | map('from_yaml_all') | flatten(levels=1) | select('mapping')
     | selectattr('kind', 'defined') | selectattr('kind', 'eq', 'CustomResourceDefinition') | list }}
