# The filters and arguments that ansible-core gained after 2.19.
- hosts: localhost
  gather_facts: false
  vars:
    sealed: "{{ 'open sesame' | vault('pass phrase', wrap_object=true) }}"
  tasks:
    - assert:
        that:
          - "('<' ~ ('hunter2' ~ '2222') | register_secret ~ '>') | mask_secrets == '<$REDACTED$>'"
          - "('hunter2' ~ '2222 ********') | mask_secrets(mask_placeholder='-') == '- ********'"
          - 5 | register_secret(validation_action='ignore') == 5
          - "'a+(b|c)' | regex_escape('posix_extended') | length == 11"
          - "[sealed] | to_yaml(vault_behavior='redact') | trim == '[<redacted>]'"
          - "'!vault' not in [sealed] | to_yaml(vault_behavior='decrypt')"
          - "'!vault' in [sealed] | to_yaml(vault_behavior='keep_encrypted')"
    - debug: {msg: "{{ [sealed] | to_yaml(vault_behavior='fail') }}"}
      ignore_errors: true
    - debug: {msg: "{{ ' ' | register_secret }}"}
      ignore_errors: true
