# shellcheck shell=sh
hostname
tail /etc/hostname /etc/HOSTNAME /etc/sysconfig/network /etc/conf.d/hostname 2>&1 || true
