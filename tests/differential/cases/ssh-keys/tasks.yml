# ignore: uid gid owner group mode size state (Ansible describes any file that a result calls path)

- name: Two keys for a user who has none
  ansible.posix.authorized_key:
    user: ada
    key: |
      ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB ada  at home
      # between them
      ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC

- name: A key from a file, for an unusual home
  authorized_key: {user: grace, key: "file:///srv/key.pub"}

- name: New options and comment
  authorized_key:
    user: ada
    path: /srv/options
    manage_dir: false
    key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB one
    key_options: no-agent-forwarding,command="echo a, b",from="192.0.2.1"
    comment: changed

- name: Exclusive
  authorized_key:
    user: ada
    path: /srv/exclusive
    manage_dir: false
    exclusive: true
    key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMD three

- name: Remove a key
  authorized_key:
    user: ada
    path: /srv/removal
    manage_dir: false
    state: absent
    key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC

- name: Through a link
  authorized_key: {user: root, path: /srv/followed, manage_dir: false, follow: true, key: "file:///srv/key.pub"}

- name: Not a key
  authorized_key: {user: ada, key: nonsense}

- name: An unknown user
  authorized_key: {user: nobody-here, key: "file:///srv/key.pub"}

- name: Add a host
  known_hosts:
    path: /srv/known_hosts
    name: "[new.lab.test]:2222"
    key: "[new.lab.test]:2222 ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMD"

- name: Replace a host's key
  known_hosts:
    path: /srv/known_hosts
    host: changed.lab.test
    key: changed.lab.test ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC

- name: Remove a host
  known_hosts: {path: /srv/known_hosts, name: gone.lab.test, state: absent}

- name: Add a hashed host to a new file
  known_hosts:
    path: /srv/hashed
    name: hashed.lab.test
    hash_host: true
    key: hashed.lab.test ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB

- name: A key for another host
  known_hosts:
    path: /srv/known_hosts
    name: this.lab.test
    key: that.lab.test ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB
