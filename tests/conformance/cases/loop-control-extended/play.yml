- name: Loop controls
  hosts: all
  gather_facts: false
  tasks:
    - name: Collect
      set_fact: {seen: "{{ seen | default([]) + [[ansible_loop.index, ansible_loop.revindex0, ansible_loop.last, ansible_loop.previtem | default('-'), ansible_loop_var]] }}"}
      loop: [a, b]
      loop_control: {extended: true, loop_var: letter}
    - name: "Saw {{ seen }}"
      debug:
    - name: Stop early
      debug:
      loop: [1, 2, 3, 4]
      loop_control: {break_when: item == 2}
      register: stopped
    - name: "Ran {{ stopped.results | map(attribute='item') | list }}"
      debug:
    - name: Labelled
      debug:
      loop: [{name: shown, secret: hidden-value}]
      loop_control: {label: "{{ item.name }}"}
    - name: "The item is {{ item | default('gone') }}"
      debug:
