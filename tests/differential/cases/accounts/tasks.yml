# ignore: stderr (what the shadow programs print depends on their options)

- name: Add a group
  group: {name: backup2, gid: 2500}

- name: Add a system group
  group: {name: daemons, system: true}

- name: Renumber a group
  group: {name: renumbered, gid: 2600}

- name: Remove a group
  group: {name: old, state: absent}

- name: Add a user
  user:
    name: ada
    uid: 2001
    comment: Ada L'ovelace $(id)
    groups: [ops, dev]
    shell: /bin/bash
    password: $6$salt$first
    expires: 2000000000
    password_expire_max: 90
  # ignore: password (rplay also reports it in a dry run)

- name: Add a system user with a deep home
  user: {name: svc, system: true, group: dev, home: /srv/deep/svc, password_lock: true}

- name: Add a user named like a group, without a home
  user: {name: dev, createhome: false}

- name: Append a group, and change the password and shell
  user: {name: edited, groups: dev, append: true, password: $6$salt$new, shell: /bin/bash, expires: -1}

- name: Keep an old password
  user: {name: edited, password: $6$salt$other, update_password: on_create}

- name: Make an encrypted key
  user: {name: edited, generate_ssh_key: true, ssh_key_type: ed25519, ssh_key_comment: made, ssh_key_passphrase: open sesame}
  # varies: ssh_fingerprint ssh_public_key

- name: Lock, leave all groups and move home
  user: {name: locked, password_lock: true, groups: "", home: /srv/locked, move_home: true}

- name: Bring back a home
  user: {name: homeless}

- name: Remove a user
  user: {name: leaving, state: absent, remove: true, force: true}

- name: A missing group
  user: {name: edited, groups: missing}
