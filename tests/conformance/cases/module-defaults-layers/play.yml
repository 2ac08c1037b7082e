- name: Defaults reach roles, includes and handlers
  hosts: all
  gather_facts: false
  module_defaults:
    ansible.builtin.set_fact: {from_play: "{{ word }}"}
    group/kubernetes.core.k8s: {kubeconfig: unused}
    assert: {that: true}
  vars: {word: play}
  tasks:
    - name: Role
      include_role: {name: app}
    - module_defaults:
        set_fact: {from_block: block}
      vars: {word: changed}
      block:
        - name: The block's defaults replace the play's
          set_fact: {own: 2}
    - name: "Has {{ from_play }} {{ from_block }} {{ own }}"
      debug:
      changed_when: true
      notify: Handler
  handlers:
    - name: Handler
      assert:
