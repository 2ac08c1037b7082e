#!/bin/sh
# shellcheck source=tests/tools/repository/common.sh
. ./common.sh
unset RPLAY_NO_BRIDGE
mv plugins callback_plugins
show ansible-playbook site.yml | grep '^diary'
rm -r callback_plugins
ANSIBLE_STDOUT_CALLBACK=community.general.unixy show ansible-playbook site.yml -l a | sed '/^Ignored/q'
