# shellcheck shell=sh
set -e
echo 'f /run/marker' >/etc/tmpfiles.d/marker.conf
