# shellcheck shell=sh
units fresh running retired hidden broken
tree /srv /etc/hostname /etc/machine-info /etc/timezone
hostname
readlink -f /etc/localtime
