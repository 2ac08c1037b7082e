# shellcheck shell=sh
useradd ada
crontab - <<'TABLE'
SHELL=/bin/sh
# by hand
0 5 * * * nameless
#Ansible: stale
* * * * * stale
#Ansible: edited
1 1 * * * before
TABLE
printf '#Ansible: last\n@daily root last\n' >/etc/cron.d/emptied

cat >/etc/init.d/classic <<'SCRIPT'
#!/bin/sh
### BEGIN INIT INFO
# Provides: classic
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
case $1 in
  status) [ -e /run/classic ] || exit 3 ;;
  start) touch /run/classic && echo "$@" >>/srv/calls ;;
  stop) rm /run/classic && echo "$@" >>/srv/calls ;;
  *) echo "$@" >>/srv/calls ;;
esac
SCRIPT
chmod +x /etc/init.d/classic
# Ansible would otherwise take the host for one that is about to boot systemd.
rm -f /sbin/init /usr/bin/systemctl
