#!/bin/sh
# shellcheck source=tests/tools/repository/common.sh
. ./common.sh
export ANSIBLE_LOG_PATH=run.log RPLAY_OUTPUT=json
ansible-playbook site.yml >out 2>&1
ansible a -a 'echo more' >out 2>&1
sed -E 's/^[0-9-]{10} [0-9:]{8},[0-9]{3} p=[0-9]+ u=root n=ansible (INFO|ERROR)\| //' run.log | without_errors |
  grep -v -e '^To continue from here' -e '^$'
