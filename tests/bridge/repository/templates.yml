- hosts: localhost
  gather_facts: false
  vars:
    word: "{{ 'qui' ~ 'et' }}"
    never_read: "{{ no_such_variable }}"
    awkward: {1: 2024-02-29, $: [true, null, 1.5, 12345678901234567890123], text: !unsafe "{{ 6 * 7 }}"}
  tasks:
    - {name: A lookup as a loop, set_fact: {last: "{{ item }}"}, with_shouted: [word]}
    - {name: A filter that fails, debug: {msg: "{{ 1 | broken }}"}, ignore_errors: true, register: broken}
    - import_tasks: save.yml
      vars:
        seen:
          filter: "{{ [word | surround, word | surround('[', right=']')] }}"
          mapped: "{{ ['a', 'b'] | map('surround') | list }}"
          undefined: "{{ no_such_variable | surround | default('caught') }}"
          types: "{{ (awkward | same).items() | map('map', 'type_debug') | map('list') | list }}"
          unchanged: "{{ awkward | same == awkward }}"
          omit_inside: "{{ [[{'name': 'a', 'mode': omit}] | names_of, [1, omit] | same, omit | same] | string }}"
          unread: "{{ [{'name': 'a', 'x': no_such_variable, 'y': 'no number' | abs}] | same | names_of }}"
          read: "{{ [{'name': no_such_variable}] | names_of | default('caught') }}"
          setting: "{{ lookup('config', 'become_flags', plugin_type='become', plugin_name='sudo') }}"
          context: "{{ 'word' | variable }}"
          replaced: "{{ ['a/b' | basename, 'a/b' | ansible.builtin.basename] }}"
          test: "{{ [word is longer_than 3, ['ab', 'abc'] | select('longer_than', 2) | list] }}"
          known: "{{ ['surround' is filter, 'no_such_filter' is filter, 'longer_than' is test] }}"
          own_lookup: "{{ [lookup('shouted', 'word', 'word', end='!'), last] }}"
          ignored: "{{ query('shouted', 'no_such_variable', errors='ignore') }}"
          collection_filter: "{{ 'aab' | community.general.counter }}"
          collection_test: "{{ 'ansible.builtin.copy' is community.general.a_module }}"
          collection_lookup: "{{ query('ansible.utils.to_paths', {'a': {'b': [word]}}) }}"
          lookup_of_files: "{{ query('community.general.filetree', 'files/') | map(attribute='path') | sort }}"
          broken: "{{ 'cannot use 1' in broken.msg }}"
