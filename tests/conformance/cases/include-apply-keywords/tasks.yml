- name: Ignored
  fail:
- name: Read the environment
  command: printenv COLOUR
  register: colour
- name: "Sees {{ colour.stdout }} {{ applied }} {{ given }}"
  debug:
