# ignore: src extract_results (temporary names, and the exact options of tar)
- name: New content and a new owner end setuid
  copy: {content: new, dest: /srv/program, owner: app}
- name: So does an edit with a new group
  lineinfile: {path: /srv/edited, line: new, group: app}
- name: A rule starts from what a change of owner leaves
  file: {path: /srv/relative, owner: app, mode: go-r}
- name: A link to nothing cannot be touched
  file: {path: /srv/dangling, state: touch}
  # only: changed
- name: Nor is a copy written through one
  copy: {content: new, dest: /srv/dangling-dest, follow: true}
- name: A copy in place of a link takes nothing from its target
  copy: {content: new, dest: /srv/copy-link}
- name: An edit through a link gives its attributes to the link
  lineinfile: {path: /srv/edit-link, line: new, owner: app}
- name: A flat folder goes through links
  copy: {src: flat/, dest: /srv/flat, follow: true}
- name: A folder with subfolders does not, and its old top keeps its mode
  copy: {src: nested, dest: /srv/nested, follow: true, directory_mode: "0750"}
- name: A folder of one file is reported as that file
  copy: {src: single/, dest: /srv/single}
- name: A copy within the host has its source's mode
  copy: {src: /srv/source/file, dest: /srv/secret, remote_src: true}
- name: A folder within the host gives its owner to all at the destination
  copy: {src: /srv/source/, dest: /srv/twin, remote_src: true, owner: app}
- name: Its mode goes to the outermost new folder
  copy: {src: /srv/source, dest: /srv/outer, remote_src: true, mode: "0700"}
  # only: changed
- name: A block's anchor matches bytes, in lines that a carriage return ends too
  blockinfile: {path: /srv/bytes, block: y, insertbefore: ^b}
- name: A dot is one byte
  lineinfile: {path: /srv/bytes, regexp: '^n(..) x', line: 'm\1', backrefs: true}
- name: An empty pattern among others
  find: {paths: /srv/search, patterns: "", excludes: x}
- name: No pattern at all is refused
  find: {paths: /srv/search, patterns: null}
- name: An empty mode is no condition
  find: {paths: /srv/search, mode: ""}
  # only: matched
- name: A member that is not there
  unarchive: {src: /opt/top.tgz, dest: /srv/implied, remote_src: true, include: nothing}
  # only: changed
- name: A stripped folder's owner goes to the destination
  unarchive: {src: /opt/top.tgz, dest: /srv/stripped, remote_src: true, extra_opts: [--strip-components=1], owner: app}
- name: Only the top one of the implied folders gets the mode
  unarchive: {src: /opt/implied.tgz, dest: /srv/implied, remote_src: true, mode: "0700"}
