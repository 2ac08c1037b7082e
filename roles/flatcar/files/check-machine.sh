#!/bin/sh
# Fails unless this is the expected machine, and files put in /etc/kubernetes will still be there after a reboot.
#
# Usage: check-machine.sh NAME
set -eu

if [ "$(cat /etc/hostname)" != "$1" ] || [ ! -e /etc/kubelet.json ]; then
  echo "This machine, $(cat /etc/hostname), did not boot from the Ignition config of $1. Check ansible_host and flatcar_mac."
  exit 1
fi
if [ -e /opt/bin/persist ] && ! systemctl start persist.service; then
  echo "This live machine has no /persist:"
  journalctl --unit persist.service --lines 10 --output cat --no-pager
  exit 1
fi
