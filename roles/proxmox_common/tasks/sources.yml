---
# Sets proxmox_codename, proxmox_source_files, and proxmox_sources: each enabled entry on one line, after its file.
- name: Read the host's release
  ansible.builtin.slurp:
    src: /etc/os-release
  register: proxmox_os_release

- name: Look for Proxmox VE
  ansible.builtin.stat:
    path: /usr/bin/pvesh
    get_checksum: false
    get_mime: false
    get_attributes: false
  register: proxmox_pvesh

- name: Note the host's release
  ansible.builtin.set_fact:
    proxmox_codename: >-
      {{ proxmox_os_release.content | b64decode | regex_findall('(?m)^VERSION_CODENAME="?([a-z]+)')
         | first | default('unknown') }}
    proxmox_sources: []

- name: Require Proxmox VE 8 or 9
  ansible.builtin.assert:
    that: proxmox_pvesh.stat.exists and proxmox_codename in proxmox_releases
    fail_msg: >-
      {{ inventory_hostname }} does not run Proxmox VE 8 or 9: its release is {{ proxmox_codename }}, and
      pvesh is {{ 'present' if proxmox_pvesh.stat.exists else 'missing' }}.
    quiet: true

- name: Refuse another release's repositories
  ansible.builtin.assert:
    that: proxmox_repo_debian_codename | default(proxmox_codename, true) == proxmox_codename
    fail_msg: >-
      proxmox_repo_debian_codename is {{ proxmox_repo_debian_codename }}, but {{ inventory_hostname }} runs
      {{ proxmox_codename }}. The next dist-upgrade would mix two releases. Leave the variable empty.
    quiet: true

- name: Find apt's sources
  ansible.builtin.find:
    paths: [/etc/apt, /etc/apt/sources.list.d]
    patterns: ["*.list", "*.sources"]
    file_type: any
  register: proxmox_source_paths

- name: Read apt's sources
  ansible.builtin.slurp:
    src: "{{ item }}"
  loop: >-
    {{ proxmox_source_paths.files | map(attribute='path')
       | select('match', '/etc/apt/sources[.]list($|[.]d/)') | sort }}
  register: proxmox_source_files

- name: Note the enabled sources
  ansible.builtin.set_fact:
    proxmox_sources: >-
      {{ proxmox_sources + [item.item ~ ':'] | product(lines if item.item is search('[.]list$') else stanzas)
         | map('join', ' ') | map('regex_replace', '\s+', ' ') | map('trim') | list }}
  loop: "{{ proxmox_source_files.results }}"
  loop_control:
    label: "{{ item.item }}"
  vars:
    lines: '{{ item.content | b64decode | regex_findall("(?m)^[ \t]*deb[ \t][^#\n]*") }}'
    stanzas: >-
      {{ item.content | b64decode | regex_replace('(?m)^#.*\n?', '') | regex_findall('(?m)(?:^.*\S.*\n?)+')
         | reject('search', '(?mi)^Enabled:\s*(no|false|off|0)\s*$') | list }}
