# shellcheck shell=sh
tree /srv
find /srv -name dated -printf '%p %T@\n'
lsattr /dev/shm/flagged
