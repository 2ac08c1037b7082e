# shellcheck shell=sh
packages 'lab-*'
apt-mark showauto 'lab-*'
tree /srv/policy /usr/sbin/policy-rc.d* /etc/lab-*
