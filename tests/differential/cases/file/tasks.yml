- name: Nested folders get the attributes
  file: {path: /srv/a/b/, state: directory, owner: app, group: app, mode: "u=rwx,g=rX,o="}
- name: A folder through a link
  file: {path: /srv/alias, state: directory, mode: "0700"}
- name: Setuid outlives a change of owner
  file: {dest: /srv/plain, owner: app, mode: "4755"}
- name: A whole tree
  file: {path: /srv/deep, recurse: true, group: app, mode: "g+wX,o-rx"}
- name: Touch
  file: {name: /srv/touched, state: touch, mode: 0600}
- name: Touch with a fixed time
  file: {path: /srv/dated, state: touch, modification_time: "202001020304.05", access_time: preserve}
- name: A relative link
  file: {src: plain, dest: /srv/link, state: link}
- name: A link gets another target
  file: {src: /srv/linked, dest: /srv/retargeted, state: link, owner: app, follow: false}
- name: A link to nowhere is refused
  file: {src: nowhere, dest: /srv/refused, state: link}
  # ignore: src (Ansible repeats the argument)
- name: A link in place of a file is refused
  file: {src: plain, dest: /srv/in-the-way, state: link}
  # exact: msg
- name: A link is forced in place of a folder
  file: {src: /srv/plain, dest: /srv/empty, state: link, force: true}
- name: A hard link
  file: {src: /srv/linked, dest: /srv/hard, state: hard}
- name: A missing file is not created
  file: {path: /srv/missing, state: file}
  # exact: msg
- name: A file is no folder
  file: {path: /srv/plain, state: directory}
  # exact: msg
- name: Remove a tree
  file: {path: /srv/old, state: absent}
- name: Remove a link and not its folder
  file: {path: /srv/alias, state: absent}
- name: A flag
  file: {path: /dev/shm/flagged, attributes: +d}
