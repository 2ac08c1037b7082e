- hosts: localhost
  gather_facts: false
  tasks:
    - shell: umask 022; mkdir -p one two/inner; touch one/f two/f two/old; ln -s f one/link; ln -s inner two/way
    - name: A new link reads the text of a symbolic one from the working folder
      file: {path: two/new, src: one/link, state: hard}
      ignore_errors: true
    - name: Another name of a symbolic link is not followed
      file: {path: two/old, src: one/link, state: hard, force: true, mode: "0700"}
    - {command: find two/f -perm 0644, register: kept}
    - {file: {path: two, state: absent}, diff: true, register: removed}
    - {tempfile: {path: ""}, register: made}
    - name: >-
        Seen {{ kept.stdout }} {{ removed.diff.before.path_content.directories | sort }}
        {{ made.path | dirname | realpath == playbook_dir | realpath }}
      debug:
