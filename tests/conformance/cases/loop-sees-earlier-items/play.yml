- name: An item sees what the one before it did
  hosts: all
  gather_facts: false
  tasks:
    - name: Stop at the first hit
      set_fact: {found: "{{ item }}"}
      loop: [1, 5, 7]
      when: [found is undefined, item > 2]
    - name: Register inside the loop
      command: echo {{ previous.stdout | default('') }}{{ item }}
      loop: [a, b, c]
      register: previous
      changed_when: previous.stdout == 'ab'
    - name: "Found {{ found }} and {{ previous.results | map(attribute='stdout') | list }} {{ previous.results | map(attribute='changed') | list }}"
      debug:
    - name: Task variables follow the item
      set_fact: {"key_{{ item }}": "{{ double }}"}
      vars: {double: "{{ item * 2 }}"}
      loop: [1, 2]
    - name: "Keys {{ key_1 }} {{ key_2 }}"
      debug:
