#!/bin/sh
# Prints, as JSON, the running kernel and the one that is due to boot. Proxmox's kernel packages do not
# write reboot-required, so that flag alone is not enough.
running=$(uname -r)
pin=$(cat /etc/kernel/next-boot-pin /etc/kernel/proxmox-boot-pin 2>/dev/null | awk 'NF { print $1; exit }')
newest=$(find /boot -maxdepth 1 -name 'vmlinuz-*' | sed 's|^/boot/vmlinuz-||' | sort -V | tail -n 1)
pinned=false flagged=false
[ -z "$pin" ] || pinned=true
[ ! -e /var/run/reboot-required ] || flagged=true
printf '{"running": "%s", "due": "%s", "pinned": %s, "flagged": %s}\n' \
  "$running" "${pin:-${newest:-$running}}" $pinned $flagged
