---
# The free ones come first, because the enabled enterprise entry is what names the host's Ceph release.
# One that is enabled already is not repeated: apt rejects two entries that differ in their key.
- name: Enable the free repositories
  ansible.builtin.template:
    src: free{{ suffix }}.j2
    dest: /etc/apt/sources.list.d/{{ repository }}-no-subscription{{ suffix }}
    mode: "0644"
  loop: "{{ ['pve'] + ceph_releases }}"
  loop_control:
    loop_var: repository
  when: >-
    proxmox_sources | select('search', '/' ~ repository ~ '/? ') | select('search', ' ' ~ proxmox_codename ~ '( |$)')
    | select('search', ' ' ~ component ~ '( |$)') | list | length == 0
  vars:
    suffix: "{{ '.list' if proxmox_releases[proxmox_codename] == 8 else '.sources' }}"
    component: "{{ 'pve-no-subscription' if repository == 'pve' else 'no-subscription' }}"
    ceph_releases: >-
      {{ proxmox_sources | select('search', ' ' ~ proxmox_codename ~ '( |$)')
         | map('regex_findall', 'enterprise[.]proxmox[.]com/debian/(ceph-[a-z]+)') | flatten | unique | list }}

# The files stay, because packages own them and would bring them back.
- name: Disable the enterprise repositories
  ansible.builtin.template:
    src: disabled{{ item.item | splitext | last }}.j2
    dest: "{{ item.item }}"
    follow: true
  loop: "{{ proxmox_source_files.results }}"
  loop_control:
    label: "{{ item.item }}"
  when: "'enterprise.proxmox.com' in item.content | b64decode"
