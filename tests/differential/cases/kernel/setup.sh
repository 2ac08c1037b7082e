# shellcheck shell=sh
# Lab hosts share this machine's kernel, so sysctl and modprobe are stand-ins that note their calls.
mkdir -p /srv/kernel /srv/leaving /srv/source "/lib/modules/$(uname -r)"
echo 60 >/srv/kernel/vm.swappiness
echo 0 >/srv/kernel/net.ipv4.ip_forward
echo 0 >/srv/kernel/kernel.panic
cat >/usr/local/sbin/sysctl <<'SCRIPT'
#!/bin/sh
cd /srv/kernel
assign() {
  [ -e "${1%%=*}" ] || { echo "sysctl: cannot stat ${1%%=*}" >&2; exit 255; }
  echo "${1#*=}" >"${1%%=*}"
}
[ "$1" != -e ] || shift
case $1 in
  -n) cat "$2" 2>/dev/null || true ;;
  -w) assign "$2" ;;
  -p) for line in $(grep '^[a-z]' "$2"); do assign "$line"; done ;;
esac
SCRIPT
cat >/usr/local/sbin/modprobe <<'SCRIPT'
#!/bin/sh
case " $* " in
  *" missing "*) echo 'modprobe: FATAL: Module missing not found' >&2; exit 1 ;;
  *" -n "* | *" --dry-run "*) ;;
  *" lab_alias "*) ;;
  *) echo "$@" >>/srv/modprobe && echo "kernel/$1.ko" >>"/lib/modules/$(uname -r)/modules.builtin" ;;
esac
SCRIPT
chmod +x /usr/local/sbin/sysctl /usr/local/sbin/modprobe
echo kernel/lab/lab_core.ko >"/lib/modules/$(uname -r)/modules.builtin"
# Ansible insists on /proc/modules, which a kernel without modules lacks.
cat >/etc/python3.11/sitecustomize.py <<'PYTHON'
import builtins
real_open = builtins.open
builtins.open = lambda path, *more, **named: real_open("/dev/null" if path == "/proc/modules" else path, *more, **named)
PYTHON

printf '# settings\nvm.swappiness=60\nkernel.panic=0\n' >/etc/sysctl.conf
echo lab_old >/etc/modules-load.d/old.conf
cat >/etc/fstab <<'TABLE'
# filesystems
tmpfs /srv/leaving tmpfs defaults 0 0
/swap.one none swap sw 0 0
/swap.two none swap sw 0 0
TABLE
mount /srv/leaving
