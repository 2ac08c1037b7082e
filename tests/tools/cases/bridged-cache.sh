#!/bin/sh
unset RPLAY_NO_BRIDGE
export ANSIBLE_CACHE_PLUGIN=community.general.yaml ANSIBLE_CACHE_PLUGIN_CONNECTION=cache
ansible b -m set_fact -a 'size=3 cacheable=true' >out
ansible a -m debug -a 'msg={{ hostvars.b.size }}'
ansible a -m debug -a 'msg={{ hostvars.b.size is defined }}' --flush-cache
