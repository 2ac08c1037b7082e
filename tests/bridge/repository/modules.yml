- hosts: node
  gather_facts: false
  vars:
    greeting: "hello {{ inventory_hostname }}"
    never_read: "{{ no_such_variable }}"
  tasks:
    - {name: A module with its own module_utils, note: {path: /tmp/note, text: one}, register: first, notify: Noted}
    - {name: The same again, note: path=/tmp/note text=one, register: again}
    - {name: A dry run, note: {path: /tmp/note, text: two}, check_mode: true, register: dry}
    - {name: The dry run wrote nothing, command: cat /tmp/note, register: kept}
    - name: As another user, with an environment
      note: {path: /tmp/theirs}
      become: true
      become_user: nobody
      environment: {COLOUR: "it's $green"}
      register: other_user
    - name: Braces from the host
      command: sh -c "echo e3sgNiAqIDcgfX0= | base64 -d"
      register: braces
    - name: Arguments are templated once
      note: {path: /tmp/note, text: "{{ braces.stdout }} {{ '{{' }} greeting }}"}
      register: once
    - name: Facts, of which one may not count
      note: {path: /tmp/note, facts: {shade: dark, ansible_port: 1}}
    - name: Delegated, with its facts
      note: {path: /tmp/note, facts: {shade: light}}
      delegate_to: other
      delegate_facts: true
      register: delegated
    - {name: A failure, note: {path: /tmp/note, text: refuse}, ignore_errors: true, register: refused}
    - {name: A loop with a secret, vars: {ansible_inject_invocation: true}, note: {path: /tmp/note, pin: "{{ item }}-4711"}, loop: [a], register: looped}
    - {name: In the background, note: {path: /tmp/late, sleep: 0.2}, async: 60, poll: 0, register: job}
    - name: Its result
      async_status: {jid: "{{ job.ansible_job_id }}"}
      register: late
      until: late.finished
      retries: 100
      delay: 1
    - {name: A module in sh, old_style: {}, register: old}
    - {name: A failure by exit code, old_style: {how: badly}, ignore_errors: true, register: old_failure}
    - name: A private key
      community.crypto.openssl_privatekey: {path: /home/app/key.pem, type: ECC, curve: secp256r1}
      vars: {ansible_python_interpreter: /opt/python/bin/python}
      diff: false
      loop: [1, 2]
      register: keys
    - {name: The key is one, command: openssl pkey -in /home/app/key.pem -noout -check, register: key_check}
    - name: An alternative, under become
      community.general.alternatives: {name: lab-pager, link: /usr/bin/lab-pager, path: /usr/bin/cat}
      become: true
      loop: [1, 2]
      register: alternatives
    - {name: The alternative is there, command: readlink /etc/alternatives/lab-pager, register: link}
    - {name: An action of the repository, relay: {src: vaulted.txt}, become: true, register: relayed}
    - {name: An action that refuses, relay: {}, ignore_errors: true, register: no_source}
    - name: A collection's module with an action
      community.crypto.openssl_privatekey_pipe: {type: ECC, curve: secp384r1}
      vars: {ansible_python_interpreter: /opt/python/bin/python}
      no_log: true
      register: piped
    - name: A collection's action that reads variables
      ansible.utils.update_fact: {updates: [{path: first.text, value: "{{ greeting }}"}]}
      register: updated
    - import_tasks: save.yml
      vars:
        seen:
          first: "{{ first | dict2items | rejectattr('key', 'eq', 'diff') | items2dict }}"
          again: "{{ again.changed }}"
          dry: "{{ [dry.changed, kept.stdout] }}"
          other_user: "{{ [other_user.user, other_user.colour] }}"
          once: "{{ once.text }}"
          facts: "{{ [shade, ansible_facts.shade, hostvars.other.shade, ansible_port != 1] }}"
          delegated: "{{ delegated.node }}"
          refused: "{{ [refused.failed, refused.msg, refused.reason] }}"
          looped: "{{ looped.results[0].invocation.module_args }}"
          late: "{{ [late.changed, late.text] }}"
          old: "{{ [old.stdout_lines, old_failure.failed] }}"
          keys: "{{ keys.results | map(attribute='changed') + [keys.results[0].curve, key_check.stdout] }}"
          alternatives: "{{ alternatives.results | map(attribute='changed') + [link.stdout] }}"
          relayed: "{{ relayed }}"
          no_source: "{{ no_source.msg }}"
          piped: "{{ [piped.curve, piped.privatekey.splitlines()[0]] }}"
          updated: "{{ updated.first.text }}"
  handlers:
    - {name: Noted, note: {path: /tmp/handled}}
