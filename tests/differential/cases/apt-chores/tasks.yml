# only: failed (what counts is the state that they leave)

- name: An update keeps autoremove from running
  apt: {cache_valid_time: 86400, autoremove: true}
- name: So does clean
  apt: {clean: true, autoremove: true}
- name: So does autoclean
  apt: {autoclean: true, autoremove: true}
- name: Nothing to fix
  apt: {state: fixed}
- name: Remove a pattern that matches nothing
  apt: {name: never-heard-*, state: absent}
- name: What a file needs counts as asked for
  apt: {deb: /srv/loose/pool/stable/main/lab-needy_1.0_all.deb}
- name: A file does not push out what it conflicts with
  apt: {deb: /srv/loose/pool/stable/main/lab-hostile_1.0_all.deb}
- name: Upgrade with aptitude
  apt: {upgrade: safe}
- name: Upgrade fully with aptitude
  apt: {upgrade: full}
- name: Upgrade without it
  apt: {upgrade: full, force_apt_get: true}
