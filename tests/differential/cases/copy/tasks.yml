# ignore: src (a temporary file of Ansible's)
# varies: backup_file
- name: Content keeps the owner and mode, with a backup
  copy: {content: "new\n", dest: /srv/owned, backup: true}
- name: A map is written as JSON
  copy: {content: {k: [1, true, é]}, dest: /srv/json, mode: "u=rw,g=r,o=", group: app}
- name: A file into a folder
  copy: {src: one.txt, dest: /srv/folder}
- name: A file into new folders
  copy: {src: one.txt, dest: /srv/new/er/, directory_mode: "0750", owner: app}
- name: Not forced
  copy: {content: new, dest: /srv/kept, force: false, mode: "0600"}
- name: Refused by its check
  copy: {content: new, dest: /srv/checked, validate: grep -q old %s}
  # exact: msg
- name: Through a link
  copy: {content: new, dest: /srv/followed, follow: true}
  # only: checksum (Ansible's dest is now the link and now the file)
- name: In place of a link
  copy: {content: new, dest: /srv/replaced}
- name: A missing folder
  copy: {content: new, dest: /srv/missing/file}
  # exact: msg
  # ignore: checksum
- name: A folder
  copy: {src: tree, dest: /srv/trees, mode: "0640", directory_mode: "0750", group: app}
- name: What a folder holds
  copy: {src: tree/, dest: /srv/contents}
- name: A file of the host
  copy: {src: /srv/source/sub/file, dest: /srv/preserved, remote_src: true, mode: preserve}
- name: A folder of the host
  copy: {src: /srv/source, dest: /srv/folder, remote_src: true, owner: app, local_follow: false}
- name: A template
  template: {src: lines.j2, dest: /srv/lines, mode: "0600", validate: grep -q twin %s}
- name: A template with other syntax
  template:
    src: other.j2
    dest: /srv/other
    block_start_string: "[%"
    block_end_string: "%]"
    variable_start_string: "[["
    variable_end_string: "]]"
    lstrip_blocks: true
    newline_sequence: '\r\n'
    output_encoding: latin-1
- name: Fragments of the host
  assemble: {src: /srv/parts, dest: /srv/assembled, regexp: conf$, ignore_hidden: true, delimiter: '#\t-', mode: "0600"}
- name: Fragments of the controller
  assemble: {src: parts, dest: /srv/assembled-here, remote_src: false, delimiter: "--"}
