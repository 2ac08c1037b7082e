---
- name: Require usable settings
  ansible.builtin.assert:
    that: problems | length == 0
    fail_msg: "{{ problems | join('\n') }}"
    quiet: true
  vars:
    problems: "{{ lookup('ansible.builtin.template', 'problems.txt.j2') | default('', true) | split('\n') | select | list }}"
  delegate_to: localhost
  tags: [always]

- name: Write matchbox's files
  ansible.builtin.import_tasks: matchbox.yml
  delegate_to: "{{ flatcar_matchbox_host }}"
  become: "{{ flatcar_matchbox_become }}"
  tags: [matchbox]

- name: Deliver the cluster's files
  ansible.builtin.import_tasks: deliver.yml
  tags: [deliver]

- name: Apply the bootstrap manifests
  ansible.builtin.import_tasks: bootstrap.yml
  delegate_to: localhost
  run_once: true
  become: false
  tags: [bootstrap]
