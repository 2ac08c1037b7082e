- name: Settings from ansible.cfg
  hosts: all
  gather_facts: false
  vars: {merged: {play: 1}}
  roles: [elsewhere]
  tasks:
    - name: "Has {{ merged | dictsort }}"
      debug:
      changed_when: true
      notify: [Missing, Handler]
    - name: Skipped by the settings
      debug:
      tags: slow
    - name: Not shown
      debug:
      when: false
    - name: Break
      fail:
      when: inventory_hostname == 'n1'
  handlers:
    - name: Handler
      debug:
