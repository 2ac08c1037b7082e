- name: A branch with a submodule
  git: {repo: /opt/origin, dest: /srv/dev, version: dev, umask: "027"}
  register: dev
  # ignore: submodules_changed (undocumented)
- name: A shallow clone
  git: {repo: /opt/origin, dest: /srv/shallow, depth: 1}
- name: A tag
  git: {repo: /opt/origin, dest: /srv/pinned, version: v1}
  register: tag
- name: Bring a checkout up to date
  git: {repo: "file:///opt/origin", dest: /srv/behind}
- name: Leave a checkout as it is
  git: {repo: /opt/origin, dest: /srv/frozen, update: false}
- name: Refuse to discard changes
  git: {repo: /opt/origin, dest: /srv/modified, version: "{{ tag.after }}"}
- name: Discard changes, at a commit
  git: {repo: /opt/origin, dest: /srv/modified, version: "{{ tag.after }}", force: true}
  check_mode: false
- name: A bare repository
  git: {repo: /opt/origin, dest: /srv/bare, bare: true}
- name: Only ask for the version
  git: {repo: /opt/origin, clone: false, version: dev}
- name: No such repository
  git: {repo: /opt/missing, dest: /srv/missing}
  # only: failed
