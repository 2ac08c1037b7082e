# shellcheck shell=sh
# Ansible removes a host with ssh-keygen, which leaves a copy behind.
rm -f /srv/known_hosts.old
tree /home /srv | grep -v '|1|'
ssh-keygen -F hashed.lab.test -f /srv/hashed 2>/dev/null | grep -v '^#' | cut -d ' ' -f 2-
