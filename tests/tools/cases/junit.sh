#!/bin/sh
export ANSIBLE_CALLBACKS_ENABLED=junit JUNIT_OUTPUT_DIR=first JUNIT_TASK_RELATIVE_PATH=.
ansible-playbook site.yml >out 2>&1
python3 digest.py junit first/site-*.xml
export JUNIT_OUTPUT_DIR=second JUNIT_FAIL_ON_CHANGE=True JUNIT_FAIL_ON_IGNORE=True JUNIT_HIDE_TASK_ARGUMENTS=True
JUNIT_TEST_CASE_PREFIX=Hidden JUNIT_TASK_CLASS=True ansible-playbook site.yml -l a >out 2>&1
python3 digest.py junit second/site-*.xml
