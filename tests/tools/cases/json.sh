#!/bin/sh
ANSIBLE_STDOUT_CALLBACK=json ANSIBLE_SHOW_CUSTOM_STATS=1 ansible-playbook site.yml >out 2>err
echo "exit $?"
python3 digest.py document out
