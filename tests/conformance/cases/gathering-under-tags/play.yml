- name: Facts are gathered whatever the tags
  hosts: all
  gather_facts: true
  gather_subset: [min]
  tasks:
    - name: "Has {{ ansible_facts.hostname is string }} {{ ansible_system == ansible_facts.system }}"
      debug:
      tags: wanted

- name: They last into the next play
  hosts: all
  gather_facts: false
  tasks:
    - name: "Has {{ ansible_facts.system is defined }}"
      debug:
      tags: wanted
