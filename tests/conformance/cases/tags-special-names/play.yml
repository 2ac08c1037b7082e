- name: Special tags
  hosts: all
  gather_facts: false
  vars: {chosen: rare}
  tasks:
    - name: No tags
      debug:
    - name: Other tag
      debug:
      tags: other
    - name: Never
      debug:
      tags: never
    - name: Never but asked for
      debug:
      tags: [never, rare]
    - name: Always
      debug:
      tags: always
    - name: Templated
      debug:
      tags: "{{ chosen }}"
    - name: Separated by commas
      debug:
      tags: other,rare

- name: A tagged play has no untagged tasks
  hosts: all
  gather_facts: false
  tags: other
  tasks:
    - name: Inherits the tag
      debug:
