---
# Sets talos_hostnames from the talconfig's text, which Ansible can read too. The shipped example has none.
- name: Read the talconfig's hostnames
  ansible.builtin.set_fact:
    talos_hostnames: >-
      {{ [] if text is search('ipAddress\W+192[.]0[.]2[.]') else text | regex_findall('hostname\W+([\w.-]+)') }}
  vars:
    text: "{{ lookup('ansible.builtin.file', noble_talos_talconfig) if noble_talos_talconfig is file else '' }}"
