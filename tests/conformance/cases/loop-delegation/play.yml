- name: Each item goes to another host
  hosts: n1
  gather_facts: false
  tasks:
    - name: Delegated facts
      set_fact: {marked: "by {{ inventory_hostname }} for {{ item }}"}
      delegate_to: "{{ item }}"
      delegate_facts: true
      loop: [n2, n3]
    - name: Own facts
      set_fact: {last: "{{ item }}"}
      delegate_to: "{{ item }}"
      loop: [n2, n3]
      register: own
    - name: "Sees {{ hostvars.n2.marked }}, {{ hostvars.n3.marked }}, {{ marked | default('none') }}, {{ last }}, {{ hostvars.n3.last | default('none') }}"
      debug:
    - name: Commands
      command: echo {{ item }}
      delegate_to: "{{ item }}"
      loop: "{{ groups.nodes }}"
      when: item != 'n2'
      register: echoed
    - name: "Printed {{ echoed.results | map(attribute='stdout', default='skipped') | list }}"
      debug:
