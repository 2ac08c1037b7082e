#!/bin/sh
# shellcheck source=tests/tools/repository/common.sh
. ./common.sh
export ANSIBLE_CALLBACK_RESULT_FORMAT=yaml ANSIBLE_SHOW_CUSTOM_STATS=1
cat >texts.yml <<'END'
- hosts: a
  gather_facts: false
  tasks:
    - debug: {msg: ["a\tb  \n\n  c\r\n", {long: "{{ 'word ' * 30 }}", n: null, e: "", t: "yes", ü: 1.5, l: []}]}
    - {raw: echo 1; echo 2; exit 1, ignore_errors: true, register: raw}
END
show ansible-playbook texts.yml | grep -v '^    msg: [nT]'
unset ANSIBLE_CALLBACK_RESULT_FORMAT
show ansible-playbook site.yml | sed -n '/RECAP/,$p'
