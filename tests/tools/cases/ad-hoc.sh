#!/bin/sh
# shellcheck source=tests/tools/repository/common.sh
. ./common.sh
show ansible web -m ping
show ansible web -a 'echo {{ inventory_hostname }} {{ colour }}'
show ansible web -m shell -a 'echo out; echo err >&2' -o -l a
show ansible a -m raw -a 'echo out'
show ansible a -m shell -a 'echo out; exit 3' | sed -E 's/non-zero return code|The command exited.*/MESSAGE/'
show ansible a -m debug -a '{"msg": [1, {"two": "{{ x }}"}]}' -e x=y
show ansible a -m debug -a var=colour
show ansible a -m debug -a msg=hi -o
show ansible a -m fail -a msg=no
show ansible a -m ping -o -t tree
cat tree/a
echo
show ansible a -m script -a 'common.sh' --check | sed -n '/|/s/ =>.*//p'
show ansible a -m lineinfile -a 'path=more.yml line=new' --check --diff | grep -v '^$'
show ansible a -a 'sleep 30' --task-timeout 1 | sed -n '/exit/p'
show ansible a -m ping -B 20 -P 0 | grep -E '^a |"started"|exit'
show ansible a -m setup -a 'filter=ansible_user_id gather_subset=!all,!min,user'
show ansible a -m ping -e '{"ansible_connection": "ssh", "ansible_host": "127.0.0.1", "ansible_port": 1}' | grep -E '^a |exit'
show ansible 'web:!a' --list-hosts
show ansible nobody -m ping
show ansible web
show ansible web -m import_playbook -a site.yml
mkdir elsewhere elsewhere/group_vars
echo 'size: 3' >elsewhere/group_vars/all.yml
show ansible a -m debug -a 'msg={{ size }}' --playbook-dir elsewhere
cd elsewhere || exit
ANSIBLE_CONFIG=../ansible.cfg show ansible a -m debug -a 'msg={{ size }}'
