- hosts: localhost
  gather_subset: ['!all']
  environment: {LATER: "{{ ansible_env.HOME }}", NOW: here}
  tasks:
    - {shell: "executable=/bin/sh\ncreates=/no/such/file\necho $NOW\n", register: said}
    - {name: "Seen {{ [ansible_env.NOW, ansible_env.LATER is defined, said.cmd | to_json] }}", debug: }
    - meta: clear_facts
    - {shell: 'echo "$NOW ${LATER-unset}"', register: said}
    - {name: "Seen {{ said.stdout }}", debug: }
