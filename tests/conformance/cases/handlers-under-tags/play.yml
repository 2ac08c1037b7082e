- name: Handlers ignore tags
  hosts: all
  gather_facts: false
  tasks:
    - name: Selected
      debug:
      changed_when: true
      notify: [Untagged, Tagged otherwise]
      tags: deploy
    - name: Untagged flush
      meta: flush_handlers
    - name: Selected too
      debug:
      tags: deploy
  handlers:
    - name: Untagged
      debug:
    - name: Tagged otherwise
      debug:
      tags: other
