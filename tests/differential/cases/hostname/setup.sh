# shellcheck shell=sh
mkdir -p /etc/sysconfig /etc/conf.d
printf 'NETWORKING=yes\nHOSTNAME=old\n' >/etc/sysconfig/network
printf '# The name\nhostname="old"\n' >/etc/conf.d/hostname
