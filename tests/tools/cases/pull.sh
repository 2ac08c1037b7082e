#!/bin/sh
# shellcheck source=tests/tools/repository/common.sh
. ./common.sh
commit() {
  git -C origin add . && git -C origin -c user.name=lab -c user.email=lab@example.com commit -qm "$1"
}
# Of the checkout's own result, only the status is compared.
pull() {
  show ansible-pull -U "file://$PWD/origin" -d checkout "$@" | sed -e 1d -e 's/ =>.*//' -e 's/, quitting.*//' |
    grep -E '^(localhost|ok|TASK|Repo|exit|    "msg": "from)'
  grep -c '^Starting Ansible Pull at 2' out
}
play() {
  echo "[{hosts: all, gather_facts: false, tasks: [{debug: {msg: 'from $1 {{ x | default(0) }}'}, tags: t}]}]"
}
git init -q -b main origin
play local >origin/local.yml
printf '[defaults]\ninventory = hosts\n' >origin/ansible.cfg
printf 'localhost\nother\n' >origin/hosts
commit first
pull -o
pull -o
play other >origin/other.yml
commit second
pull -o other.yml -e x=1 -t t -l other
pull missing.yml
echo '# edited' >>checkout/local.yml
pull
pull -f
play own >"origin/$(hostname -s).yml"
commit third
pull --clean --purge
ls checkout 2>err || echo purged
