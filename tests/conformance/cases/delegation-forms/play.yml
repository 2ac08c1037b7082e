- name: Ways to delegate
  hosts: all
  gather_facts: false
  tasks:
    - name: Local action
      local_action: command echo {{ inventory_hostname }}
      register: local
    - name: Local action as a mapping
      local_action: {module: command, cmd: echo mapping}
      register: mapping
      run_once: true
    - delegate_to: localhost
      block:
        - name: Inherited
          set_fact: {mine: "{{ inventory_hostname }}"}
    - name: Omitted
      debug:
      delegate_to: "{{ omit }}"
    - name: "Sees {{ local.stdout }} {{ hostvars.n2.mapping.stdout }} {{ hostvars.n2.mine }} {{ hostvars.localhost.mine | default('none') }}"
      debug:
    - name: An undefined delegate fails even when skipped
      debug:
      delegate_to: "{{ nowhere }}"
      when: false
