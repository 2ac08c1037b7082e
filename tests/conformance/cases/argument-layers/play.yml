# Only the strongest value of an argument is templated.
- hosts: localhost
  gather_facts: false
  tasks:
    - {debug: {msg: "{{ omit }}"}, args: {msg: args}, register: over_args}
    - {debug: {msg: own}, module_defaults: {debug: {msg: "{{ nothing }}"}}, register: unread}
    - {debug: , args: {msg: "{{ omit }}"}, module_defaults: {debug: {msg: default}}, register: in_args}
    - {debug: {msg: own}, args: {msg: "{{ nothing }}"}, register: unread_args}
    - name: "Seen {{ [over_args, unread, in_args, unread_args] | map(attribute='msg') }}"
      debug:
    - {action: {module: debug, args: "{{ {'msg': 'nested'} }}"}, register: nested}
    - {action: {module: command echo after}, register: after}
    - {command: {_raw_params: echo raw}, register: raw}
    - {name: "Seen {{ [nested.msg, after.stdout, raw.stdout] }}", debug: }
    - {command: "true", timeout: -1, ignore_errors: true}
