---
noble_env: "{{ lookup('rplay.builtin.dotenv', noble_env_file) }}"

noble_switches:
  metallb: "{{ not noble_cilium_announces }}"
  kube-vip: "{{ noble_kube_vip_install | bool }}"
  newt: "{{ noble_newt_install | bool }}"
  authentik: "{{ noble_authentik_install | bool }}"
  velero: "{{ noble_velero_install | bool }}"
noble_switched_off: "{{ noble_switches | dict2items | rejectattr('value') | map(attribute='key') | list }}"

# Values that come from variables. Helm gets them after the values file, and so does the Application.
noble_site_values:
  cilium:
    l2announcements:
      enabled: "{{ noble_cilium_announces }}"
  kube-vip:
    config:
      address: "{{ noble_kube_vip_address }}"
  velero:
    configuration:
      backupStorageLocation:
        - name: default
          provider: aws
          default: true
          bucket: "{{ noble_velero_s3_bucket }}"
          config: >-
            {{ {'region': noble_velero_s3_region}
               | combine({'s3Url': noble_velero_s3_url, 's3ForcePathStyle': 'true'} if noble_velero_s3_url else {}) }}

# The Applications in app-of-apps, by release name.
noble_leaf_files: "{{ query('ansible.builtin.fileglob', noble_bootstrap_dir ~ '/argocd/app-of-apps/*.yaml') | sort }}"
noble_leaves: >-
  {{ dict(noble_leaf_files | map('basename') | map('splitext') | map('first')
          | zip(query('ansible.builtin.file', *noble_leaf_files) | map('from_yaml'))) }}
noble_enabled_leaves: "{{ noble_leaves | dict2items | rejectattr('key', 'in', noble_switched_off) | items2dict }}"

# These need tasks/applications.yml.
noble_live_applications: >-
  {{ dict(noble_applications.resources | map(attribute='metadata.name') | zip(noble_applications.resources)) }}
noble_automated_applications: >-
  {%- set names = [] -%}
  {%- for application in noble_applications.resources -%}
  {%-   set automated = application.spec.syncPolicy.automated | default(none) -%}
  {%-   if automated is mapping and automated.enabled | default(true) is not false -%}
  {%-     set _ = names.append(application.metadata.name) -%}
  {%-   endif -%}
  {%- endfor -%}
  {{ names }}
noble_handed_over: >-
  {{ noble_leaves | dict2items | selectattr('value.metadata.name', 'in', noble_automated_applications)
     | map(attribute='key') | list }}

noble_selected: "{{ noble_components | map(attribute='name') | list }}"

# What the selected components need before anything changes.
noble_checks: >-
  {%- set checks = noble_components | map(attribute='checks', default=[]) | flatten -%}
  {%- for component in noble_components -%}
  {%-   for name in component.requires | default([]) -%}
  {%-     set _ = checks.append({
            'met': noble_env[name] | default('') | trim != '',
            'fine': name ~ ' is set',
            'problem': name ~ ' is not set, and ' ~ component.name ~ ' needs it. Put it in ' ~ noble_env_file
                       ~ '; .env.sample describes it.'}) -%}
  {%-   endfor -%}
  {%- endfor -%}
  {%- for path in noble_sops_files if 'sops-secrets' in noble_selected -%}
  {%-   set _ = checks.append({
          'met': lookup('ansible.builtin.file', path) is search('ENC\[AES256_GCM,'),
          'fine': path | basename ~ ' is encrypted',
          'problem': path ~ ' is not encrypted by SOPS. Encrypt it before you commit it.'}) -%}
  {%- endfor -%}
  {%- for problem in noble_addresses.problems | default([]) -%}
  {%-   set _ = checks.append({'met': false, 'fine': 'An address is free', 'problem': problem}) -%}
  {%- endfor -%}
  {{ checks }}
noble_address_users: >-
  {{ noble_components | selectattr('pools', 'defined') | list + noble_components | selectattr('floating', 'defined') | list }}

noble_sops_files: >-
  {{ query('ansible.builtin.fileglob', noble_secrets_dir ~ '/*.yaml', noble_secrets_dir ~ '/*.yml') | sort
     if noble_secrets_dir is directory else [] }}
noble_sops_manifests: >-
  {%- set manifests = [] -%}
  {%- for path in noble_sops_files -%}
  {%-   set _ = manifests.append({'src': path}) -%}
  {%- endfor -%}
  {{ manifests }}
# The SOPS manifests go in ahead of the charts, into the charts' namespaces.
noble_namespaces: >-
  {%- set namespaces = [] -%}
  {%- for name in noble_enabled_leaves.values() | map(attribute='spec.destination.namespace') | unique -%}
  {%-   set _ = namespaces.append({'apiVersion': 'v1', 'kind': 'Namespace', 'metadata': {'name': name}}) -%}
  {%- endfor -%}
  {{ namespaces }}

noble_example_address: '192[.]0[.]2[.]'
noble_metallb_ranges: "{{ [noble_metallb_addresses] | flatten | select | list }}"
noble_talconfig_file: "{{ noble_talos_talconfig | default(noble_talos_dir | default(noble_repo_root ~ '/talos') ~ '/talconfig.yaml') }}"
noble_talconfig_nodes: >-
  {{ (lookup('ansible.builtin.file', noble_talconfig_file) | from_yaml).nodes | default([])
     if noble_talconfig_file is file else [] }}
noble_talos_vips: >-
  {{ noble_talconfig_nodes | map(attribute='networkInterfaces', default=[]) | flatten
     | selectattr('vip.ip', 'defined') | map(attribute='vip.ip') | list }}

# The selected components, as entries for rplay.k8s.releases.
noble_releases: >-
  {%- set releases = [] -%}
  {%- for component in noble_components -%}
  {%-   set entry = component | dict2items | rejectattr('key', 'in', ['requires', 'checks', 'pools', 'floating', 'secrets']) | items2dict -%}
  {%-   set before = [component.before | default([])] | flatten -%}
  {%-   for name, content in (component.secrets | default({})).items() -%}
  {%-     set _ = before.append({'apiVersion': 'v1', 'kind': 'Secret', 'metadata': {'name': name}, 'stringData': content}) -%}
  {%-   endfor -%}
  {%-   set _ = entry.update(before=before, timeout=component.timeout | default(noble_helm_timeout)) -%}
  {%-   if component.name != 'sops-secrets' -%}
  {%-     set leaf = noble_leaves[component.name].spec -%}
  {%-     set source = leaf.sources[0] -%}
  {%-     set _ = entry.update(
            namespace=leaf.destination.namespace,
            needs=(component.needs | default([]) + ['sops-secrets', 'cilium']) | reject('eq', component.name) | list) -%}
  {%-     if component.name not in noble_handed_over -%}
  {%-       set _ = entry.update(
              chart_ref=source.chart,
              chart_version=source.targetRevision,
              chart_repo_url=noble_chart_mirror or source.repoURL,
              values_files=source.helm.valueFiles | default([]) | map('replace', '$values', noble_repo_root) | list,
              values=source.helm.valuesObject | default({})
                     | combine(noble_site_values[component.name] | default({}), recursive=true),
              take_ownership=noble_helm_take_ownership) -%}
  {%-     endif -%}
  {%-   endif -%}
  {%-   set _ = releases.append(entry) -%}
  {%- endfor -%}
  {{ releases }}
