---
# What the site's files say.
noble_env: "{{ lookup('rplay.builtin.dotenv', noble_env_file) }}"
noble_cloudflare_token: "{{ noble_env.CLOUDFLARE_DNS_API_TOKEN | default('') }}"
noble_leaf_files: "{{ query('ansible.builtin.fileglob', noble_bootstrap_dir ~ '/argocd/app-of-apps/*.yaml') | sort }}"
noble_own_names: >-
  {{ lookup('ansible.builtin.file', noble_components_file) | from_yaml | default({}, true) | map('string') | list
     if noble_components_file is file else [] }}
noble_own_tags: "{{ noble_own_names | map('replace', '-', '_') | list }}"
noble_sops_files: >-
  {{ query('ansible.builtin.fileglob', noble_secrets_dir ~ '/*.yaml', noble_secrets_dir ~ '/*.yml') | sort
     if noble_secrets_dir is directory else [] }}

noble_example_address: '192[.]0[.]2[.]'
noble_metallb_ranges: "{{ [noble_metallb_addresses] | flatten | select | list }}"
noble_talos_folder: "{{ [playbook_dir | dirname, noble_talos_dir | default(noble_repo_root ~ '/talos') | expanduser] | path_join }}"
noble_talconfig_file: "{{ noble_talos_talconfig | default(noble_talos_folder ~ '/talconfig.yaml') }}"
noble_talconfig_nodes: >-
  {{ (lookup('ansible.builtin.file', noble_talconfig_file) | from_yaml).nodes | default([])
     if noble_talconfig_file is file else [] }}
noble_talos_vips: >-
  {{ noble_talconfig_nodes | map(attribute='networkInterfaces', default=[]) | flatten
     | selectattr('vip.ip', 'defined') | map(attribute='vip.ip') | list }}
