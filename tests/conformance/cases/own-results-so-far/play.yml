- hosts: localhost
  gather_facts: false
  tasks:
    - name: A condition sees the facts that its task has gathered
      getent: {database: passwd, key: root}
      failed_when: "'root' not in getent_passwd or 'getent_passwd' in ansible_facts"
    - name: An item sees the one before, even if that was skipped
      debug: {msg: "{{ earlier | default({}) is skipped }}"}
      when: item != 2
      register: earlier
      loop: [1, 2, 3]
    - name: "Seen {{ earlier.results | map(attribute='msg', default='-') }}"
      debug:
    - name: A condition guards only an undefined list
      debug:
      loop: "{{ item }}"
      when: false
    - {debug: , loop: "{{ 5 }}", when: false, ignore_errors: true}
    - {debug: , loop: "{{ 1 / 0 }}", when: false, ignore_errors: true}
