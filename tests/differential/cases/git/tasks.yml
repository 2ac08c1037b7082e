- name: A branch with a submodule
  git: {repo: /opt/origin, dest: /srv/dev, version: dev, umask: "027"}
  # ignore: submodules_changed (undocumented)
- name: A shallow clone
  git: {repo: /opt/origin, dest: /srv/shallow, depth: 1}
- name: A tag
  git: {repo: /opt/origin, dest: /srv/pinned, version: v1}
- name: Bring a checkout up to date
  git: {repo: "file:///opt/origin", dest: /srv/behind}
- name: Leave a checkout as it is
  git: {repo: /opt/origin, dest: /srv/frozen, update: false}
- name: Refuse to discard changes
  git: {repo: /opt/origin, dest: /srv/modified}
- name: Discard changes, at a commit
  git: {repo: /opt/origin, dest: /srv/modified, version: 15a5ddb0ccdc47e4e007f5caf89cc8b068c880eb, force: true}
- name: An archive
  git: {repo: /opt/origin, dest: /srv/packed, archive: /opt/packed.tar, archive_prefix: app/}
- name: A signed commit
  git: {repo: /opt/signed, dest: /opt/trusted, verify_commit: true}
  # varies: before after (each host makes its own key)
- name: A commit by another key
  git: {repo: /opt/signed, dest: /opt/refused, verify_commit: true, gpg_allowlist: [0123456789ABCDEF0123456789ABCDEF01234567]}
  # only: failed
- name: An unsigned commit
  git: {repo: /opt/origin, dest: /opt/unsigned, verify_commit: true}
  # only: failed
- name: A bare repository
  git: {repo: /opt/origin, dest: /srv/bare, bare: true}
- name: Only ask for the version
  git: {repo: /opt/origin, clone: false, version: dev}
- name: No such repository
  git: {repo: /opt/missing, dest: /srv/missing}
  # only: failed
- name: A checkout at its version still gets new tags
  git: {repo: "file:///opt/origin", dest: /srv/current}
- name: A tag that has moved needs force
  git: {repo: "file:///opt/origin", dest: /srv/retagged}
  # only: failed
- name: Move the .git folder of a checkout
  git: {repo: "file:///opt/origin", dest: /srv/parted, separate_git_dir: /opt/parted.git}
  # only: failed after
- name: A lightweight tag of a signed commit
  git: {repo: /opt/signed, dest: /opt/light, version: light, verify_commit: true}
  # varies: before after (each host makes its own key)
