- hosts: all
  gather_facts: false
  tasks:
    - name: Another fact module gets its own defaults
      gather_facts:
      vars: {ansible_facts_modules: [getent], who: root}
      module_defaults:
        getent: {database: passwd, key: "{{ who }}"}
    - {name: "Found {{ ansible_facts.getent_passwd | list }}", debug: }
    - name: Those of gather_facts beat those of setup
      gather_facts:
      module_defaults:
        gather_facts: {gather_subset: ["!all", "!min", env]}
        setup: {gather_subset: ["!all", "!min", user]}
    - {name: "Gathered {{ ansible_facts.gather_subset }}", debug: }
    - name: A slow one among several is cut short
      gather_facts: {gather_timeout: 1}
      vars: {ansible_facts_modules: [getent, wait_for]}
      module_defaults:
        getent: {database: passwd, key: root}
        wait_for: {timeout: 8}
