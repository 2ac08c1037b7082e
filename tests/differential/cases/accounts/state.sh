# shellcheck shell=sh
tail -n 8 /etc/passwd
tail -n 12 /etc/group
# The third field is today's date.
tail -n 8 /etc/shadow | cut -d : -f 1,2,4-
find /home /srv -printf '%p %M %u:%g\n' | LC_ALL=C sort
ssh-keygen -y -P 'open sesame' -f /home/edited/.ssh/id_ed25519 2>&1 | cut -d ' ' -f 1,3
