- name: With variables
  import_playbook: sub/other.yml
  vars: {word: given}
- name: With a condition
  import_playbook: sub/other.yml
  when: inventory_hostname == 'n2'
- name: With a tag
  import_playbook: sub/other.yml
  tags: skipped

- name: Back at the top
  hosts: all
  gather_facts: false
  tasks:
    - name: "Sees {{ beside | default('nothing') }} in {{ playbook_dir | basename }}"
      debug:
