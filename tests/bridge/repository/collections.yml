- import_playbook: lab.tools.hello

- hosts: localhost
  gather_facts: false
  collections: [lab.tools]
  module_defaults:
    group/lab.tools.all: {tone: warm, word: lost}
    lab.tools.old_echo: {word: default}
  roles: [carrier, base]
  tasks:
    - {name: A short name, echo: , register: short}
    - {name: A redirect, lab.tools.old_echo: {word: old}, register: redirected}
    - {name: A module that a role brought, carried: , register: carried}
    - {name: One in place of a native one, getent: , register: replaced}
    - {name: A templated name, action: "{{ 'ec' ~ 'ho' }} word=late", register: templated}
    - name: A short name that Ansible routes to a collection, and that needs Ansible's own Python
      openssl_privatekey: {path: "{{ playbook_dir }}/key.pem", type: Ed25519}
      register: routed
    - name: A parameter that the native module lacks
      ansible.builtin.get_url:
        url: "file://{{ playbook_dir }}/files/plain.txt"
        dest: "{{ playbook_dir }}/fetched.txt"
        use_gssapi: false
      register: lacking
    - include_role: {name: lab.tools.base}
    - import_tasks: save.yml
      vars:
        seen:
          names: "{{ names }}"
          said: "{{ [in_role, short, redirected, templated] | map(attribute='said') }}"
          origins: "{{ [carried.origin, replaced.origin] }}"
          routed: "{{ routed.type }}"
          lacking: "{{ lacking.size }}"
