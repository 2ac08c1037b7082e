#!/bin/sh
# shellcheck source=tests/tools/repository/common.sh
. ./common.sh
export ANSIBLE_CACHE_PLUGIN=jsonfile ANSIBLE_CACHE_PLUGIN_CONNECTION=cache ANSIBLE_GATHERING=smart
export ANSIBLE_CACHE_PLUGIN_PREFIX=lab-
cat >facts.yml <<'END'
- hosts: web
  gather_subset: ["!all", "!min", user]
  tasks:
    - debug: {msg: "{{ hostvars.b.ansible_facts.user_id | default('none') }} {{ runs | default(0) }} {{ gone | default(0) }}"}
    - set_fact: {runs: "{{ runs | default(0) + 1 }}", cacheable: true}
    - set_fact: {gone: 1}
    - {meta: clear_facts, when: clear is defined}
END
again() {
  show ansible-playbook facts.yml "$@" | grep -E '^\$|Gathering|msg|exit'
  ls cache
}
ansible a -m setup -a 'gather_subset=!all,!min' >out
again
again -l a
again -l a --flush-cache
touch -d '2 hours ago' cache/*
ANSIBLE_CACHE_PLUGIN_TIMEOUT=3600 again -l a
again -l a -e clear=1
