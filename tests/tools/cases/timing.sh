#!/bin/sh
# shellcheck source=tests/tools/repository/common.sh
. ./common.sh
export ANSIBLE_CALLBACKS_ENABLED=ansible.posix.profile_tasks,timer PROFILE_TASKS_TASK_OUTPUT_LIMIT=3
export PROFILE_TASKS_SORT_ORDER=none
show ansible-playbook site.yml -l a | sed -E -e 's/^[A-Z][a-z]+ [0-9]+ [A-Z][a-z]+ [0-9]{4} .*\* ?$/TIME/' \
  -e 's/-+ [0-9]+\.[0-9]{2}s$/-- SECONDS/' -e 's/[0-9]+ (minutes|seconds)/N \1/g' | grep -vE '^(ok|changed|skipping|  |\}|fa|\.\.)'
