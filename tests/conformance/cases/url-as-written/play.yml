# Nothing in a URL is tidied, and what no request can hold is not sent.
- hosts: localhost
  gather_facts: false
  vars:
    base: "http://127.0.0.1:{{ lookup('file', playbook_dir ~ '/port') }}"
  tasks:
    - command: sh setup.sh
    - uri: {url: "{{ base }}{{ item }}"}
      loop: [/a/%2e%2e/b, /a/./b/., '/a\b', "/a?q='x'&y=[1]", "/a/{b}|c^", /a%2Fb?]
      register: sent
    - uri: {url: "{{ base }}{{ item }}"}
      loop: [/a b, /é]
      ignore_errors: true
      register: refused
    - uri: {url: "{{ base }}/quit"}
    - assert:
        that:
          - sent.results | map(attribute='json.1') | list == sent.results | map(attribute='item') | list
          - refused.results | selectattr('json', 'defined') | list == []
