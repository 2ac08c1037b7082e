# shellcheck shell=sh
# Prints what the playbooks may change on a host. Keys differ between labs, so only their comments show.
set -e
find /etc/apt/sources.list /etc/apt/sources.list.d /etc/apt/apt.conf.d/*proxmox* /usr/local/sbin \
  /usr/share/javascript/proxmox-widget-toolkit /boot ! -type d 2>/dev/null | sort | while read -r file; do
  stat -c '=== %n %U:%G %a' "$file"
  cat "$file"
done
echo '=== keys'
find /root/.ssh /etc/pve/priv/ -mindepth 1 -printf '%p %y %m %l\n' | sort | sed 's/ $//'
cut -d ' ' -f 3 /root/.ssh/authorized_keys | sort
echo '=== system'
dpkg-query -W -f '${Package} ${Version} ${db:Status-Status}\n' 'proxmox-*'
/usr/local/bin/uname -r
pvesh get /cluster/status --output-format json
