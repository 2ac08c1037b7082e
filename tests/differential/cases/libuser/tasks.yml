# only: failed (what counts is the calls that they make)

- name: Add a user
  user: {name: fresh, local: true, uid: 4001, groups: [team], shell: /bin/sh, expires: 86400, system: true}
- name: Change a user
  user: {name: present, local: true, comment: Changed, groups: [team], expires: 172800}
- name: Remove a user
  user: {name: present, local: true, state: absent, remove: true, force: true}
- name: Add a group
  group: {name: crew, local: true, gid: 4002, system: true}
- name: Renumber a group
  group: {name: team, local: true, gid: 4003}
- name: Remove a group
  group: {name: team, local: true, state: absent}
