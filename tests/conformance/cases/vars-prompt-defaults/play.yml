- name: Prompts without a terminal
  hosts: all
  gather_facts: false
  vars: {size: play}
  vars_prompt:
    - {name: colour, prompt: Which colour, default: green, private: false}
    - {name: given, prompt: Not asked, default: unused, private: false}
    - {name: size, default: 3, private: false}
  tasks:
    - name: "Has {{ colour }} {{ given }} {{ size }}"
      debug:
