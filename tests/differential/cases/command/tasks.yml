# varies: start end delta
- name: No shell features
  command: echo a | b "c  d" * $HOME ~ '$NONE'
- name: A list, unexpanded
  command: {argv: [printf, "%s\n\n", $HOME, 1], expand_argument_vars: false, strip_empty_ends: false}
- name: Input
  command: {cmd: wc -c, stdin: abc}
- name: Guarded by a pattern, in a folder
  command: touch made.1 chdir=/srv creates=made.*
- name: Guarded by what it removes
  command: rm /srv/made.1 removes=/srv/missing
- name: A missing program
  command: no-such-program now
  # ignore: cmd (text here, where Ansible otherwise gives a list)
- name: A missing folder
  command: {cmd: "true", chdir: /srv/missing}
  check_mode: false
- name: Streams and an exit code
  shell: printf 'x\n\ny\n\n'; echo oops >&2; exit 2
  # exact: msg
- name: Another shell, with an environment
  shell:
    cmd: |
      words=($WORDS)
      echo "${words[1]}"
    executable: /bin/bash
  environment: {WORDS: one two}
- name: Raw
  raw: printf raw; exit 3
  # ignore: stderr (Ansible's holds a notice from ssh)
- name: On its terminal, raw has one stream
  raw: echo out; echo err >&2
  # ignore: stderr (Ansible's holds a notice from ssh)
- name: So has raw as another user
  raw: id -un; echo err >&2
  become: true
  become_user: daemon
  # ignore: stderr (Ansible's holds a notice from ssh)
- name: Without a terminal, raw has two
  raw: echo out; echo err >&2
  vars: {ansible_ssh_use_tty: false}
- name: The chosen shell reads the line
  shell: echo "${BASH_VERSION:+bash}"
  vars: {ansible_shell_executable: /bin/bash}
- name: The chosen shell starts every task
  command: printenv STARTED_BY
  vars: {ansible_shell_executable: env STARTED_BY=wrapper /bin/sh}
- name: sudo starts in its own folder
  command: pwd
  become: true
  become_user: daemon
  vars: {ansible_sudo_chdir: /srv}
- name: A script with arguments
  script: note.sh "a b" 4 chdir=/srv
  # ignore: stderr (Ansible's holds a notice from ssh)
- name: A guarded script
  script: {cmd: note.sh, creates: /srv/script.log, executable: sh}
- name: Ping
  ping: {data: here}
