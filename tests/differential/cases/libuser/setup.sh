# shellcheck shell=sh
# The lab lacks libuser, so its programs only note how they were called.
for program in luseradd lusermod luserdel lgroupadd lgroupmod lgroupdel lchage; do
  cat >/usr/local/sbin/$program <<'END'
#!/bin/sh
case $1 in --help) echo --append ;; *) echo "${0##*/} $*" >>/srv/calls ;; esac
END
  chmod +x /usr/local/sbin/$program
done
useradd -m -G staff present
groupadd -g 4000 team
: >/srv/calls
