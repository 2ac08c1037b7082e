# shellcheck shell=sh
cat /srv/calls
