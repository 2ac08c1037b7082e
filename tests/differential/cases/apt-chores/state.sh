# shellcheck shell=sh
packages 'lab-*'
apt-mark showauto 'lab-*'
cat /srv/aptitude
