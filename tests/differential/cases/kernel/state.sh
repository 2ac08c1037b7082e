# shellcheck shell=sh
tree /srv /etc/fstab /etc/sysctl.conf /etc/sysctl.d/lab.conf /etc/modules-load.d /etc/modprobe.d
findmnt --raw --noheadings --output TARGET,FSTYPE,VFS-OPTIONS | grep ^/srv/ | LC_ALL=C sort
