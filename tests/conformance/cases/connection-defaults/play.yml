# Arguments see each connection variable with its twin, and a running module only the plain one.
- hosts: all
  gather_facts: false
  vars:
    names: [connection, shell_type, shell_executable, ssh_host, host, ssh_user, user, ssh_port, port, ssh_timeout, timeout,
            ssh_private_key_file, private_key_file]
    seen: "{{ query('vars', *(names | map('regex_replace', '^', 'ansible_')), default='-') | join(' ') }}"
  tasks:
    - {debug: {msg: "{{ seen }}"}, register: arguments}
    - {debug: {var: seen}, register: running}
    - {debug: {msg: "{{ seen }}"}, register: keywords, port: 99, remote_user: kw}
    - {debug: {var: seen}, register: running_keywords, port: 99, remote_user: kw}
    - {debug: {msg: "{{ seen }}"}, register: delegated, delegate_to: "{{ item }}", loop: [new, bare, localhost, other]}
    - {debug: {msg: "{{ ansible_delegated_vars.other.ansible_host }} {{ ansible_delegated_vars.other.inventory_hostname }}"}, register: other, delegate_to: other}
    - debug:
      when: ansible_ssh_port | default(22) == 2201
- hosts: bare
  gather_facts: false
  tasks:
    - {name: "Seen {{ [arguments.msg, running.seen, keywords.msg, running_keywords.seen, other.msg] }}", debug: }
    - {name: "Seen {{ delegated.results | map(attribute='msg') }}", debug: }
- hosts: new
  gather_facts: false
  tasks:
    - {name: "Seen {{ [arguments.msg, running.seen, keywords.msg, running_keywords.seen, other.msg] }}", debug: }
    - {name: "Seen {{ delegated.results | map(attribute='msg') }}", debug: }
- hosts: old
  gather_facts: false
  tasks:
    - {name: "Seen {{ [arguments.msg, running.seen, keywords.msg, running_keywords.seen, other.msg] }}", debug: }
    - {name: "Seen {{ delegated.results | map(attribute='msg') }}", debug: }
- hosts: twin
  gather_facts: false
  tasks:
    - {name: "Seen {{ [arguments.msg, running.seen, keywords.msg, running_keywords.seen, other.msg] }}", debug: }
    - {name: "Seen {{ delegated.results | map(attribute='msg') }}", debug: }
