---
flatcar_is_live: "{{ enable_live | bool }}"
flatcar_is_controller: "{{ inventory_hostname in groups.flatcar_controllers }}"
flatcar_machines: "{{ (groups.flatcar_controllers + groups.flatcar_workers | default([])) | unique }}"
flatcar_example: '(?<![0-9.])192[.]0[.]2[.]'

# The folders that mirror /etc/kubernetes on this machine. A later one wins.
flatcar_layers: >-
  {{ [flatcar_cluster_dir | expanduser | realpath ~ '/']
     | product(['all', 'controllers' if flatcar_is_controller else 'workers', 'hosts/' ~ inventory_hostname])
     | map('join') | select('directory') | list }}
flatcar_layered_files: >-
  {%- set files = {} -%}
  {%- for listing in flatcar_listings.results -%}
  {%-   for path in listing.files | rejectattr('isdir') | map(attribute='path') -%}
  {%-     set _ = files.update({path[listing.item | length + 1:]: path}) -%}
  {%-   endfor -%}
  {%- endfor -%}
  {{ files }}
flatcar_static_pods: "{{ flatcar_files | select('match', 'manifests/') | sort }}"
flatcar_other_files: "{{ flatcar_files | reject('match', 'manifests/') | sort }}"

# Where on the machine each static etcd keeps its data. An empty path means inside the pod.
flatcar_etcd_places: >-
  {%- set places = [] -%}
  {%- for name in flatcar_static_pods -%}
  {%-   for pod in lookup('ansible.builtin.file', flatcar_files[name]) | from_yaml_all | selectattr('spec.containers', 'defined') -%}
  {%-     for container in pod.spec.containers -%}
  {%-       set line = (container.command | default([]) + container.args | default([])) | join(' ') -%}
  {%-       if container.name == 'etcd' or line is search('(^|[ /])etcd( |$)') -%}
  {%-         set folder = (line | regex_findall('--data-dir[= ]([^ ]+)')
                            + container.env | default([]) | selectattr('name', 'eq', 'ETCD_DATA_DIR') | map(attribute='value') | list
                            + [''])[0] | normpath ~ '/' -%}
  {%-         set place = namespace(path='') -%}
  {%-         for mount in container.volumeMounts | default([]) | sort(attribute='mountPath')
                  if folder.startswith(mount.mountPath.rstrip('/') ~ '/') -%}
  {%-           set base = (pod.spec.volumes | selectattr('name', 'eq', mount.name) | first).hostPath.path | default('') -%}
  {%-           set inside = [mount.subPath | default(''), folder[mount.mountPath.rstrip('/') | length:]] -%}
  {%-           set place.path = ([base] + inside) | join('/') | normpath if base else '' -%}
  {%-         endfor -%}
  {%-         set _ = places.append({'file': flatcar_files[name], 'path': place.path}) -%}
  {%-       endif -%}
  {%-     endfor -%}
  {%-   endfor -%}
  {%- endfor -%}
  {{ places }}
