#!/bin/bash
# Runs one throw-away Debian host until standard input closes. Linux only, as root.
#
# Usage: host.sh FOLDER BASE plain|systemd NAME
#
# FOLDER holds `files`, a tree to lay over the root; `setup`, a script to run on the host before it
# first starts; `disk_size`, the room for its changes; and `shares`, pairs of lines naming a
# folder of this machine and its place on the host.
#
# The host's disk is an overlay on BASE, in memory. It has its own mounts, processes and name, and
# shares the kernel and network, so kernel settings are read-only and the capabilities that reach
# the machine are dropped. That prevents accidents; it is not a security boundary.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
folder=$1 base=$2 init=$3 name=$4 stage=${5:-supervise}
shift $(($# < 5 ? $# : 5))
again=(bash "$0" "$folder" "$base" "$init" "$name")
root=$folder/disk/root

cgroups() {
  { findmnt -n -o TARGET -t cgroup2 || true; findmnt -n -o TARGET -t cgroup -O name=systemd || true; } |
    sed "s|\$|/${folder##*/}|"
}

# Outlives everything else, to remove what the kernel does not.
supervise() {
  unshare --mount --pid --fork --kill-child --mount-proc "${again[@]}" machine || true
  local group
  for group in $(cgroups); do
    for _ in $(seq 50); do
      [ -d "$group" ] || break
      find "$group" -depth -type d -exec rmdir {} + 2>/dev/null || sleep 0.1
    done
  done
  rm -rf --one-file-system "$folder"
}

# The first process of a namespace: when it ends, so do the host's processes and mounts.
machine() {
  "${again[@]}" power </dev/null &
  read -r _ || true
}

power() {
  trap 'touch "$folder/off"' EXIT
  mount -t tmpfs -o "mode=755,size=$(cat "$folder/disk_size")" tmpfs "$folder/disk"
  mkdir "$folder"/disk/{upper,work,root}
  mount -t overlay overlay -o "lowerdir=$base,upperdir=$folder/disk/upper,workdir=$folder/disk/work" "$root"
  rm -rf "$root"/etc/apt/sources.list.d/* "$root"/var/lib/apt/lists/*_* "$root/etc/resolv.conf"
  cp -R --remove-destination "$folder/files/." "$root"
  local source place
  while read -r source && read -r place; do
    mkdir -p "$root$place"
    mount --bind "$source" "$root$place"
  done <"$folder/shares"
  [ ! -s "$folder/setup" ] || contain /bin/sh -e <"$folder/setup"
  "run_$init"
}

contain() {
  unshare --mount --uts --ipc --pid --fork "${again[@]}" enter "$@"
}

# Whether `Host::power_cycle` ended the host, which then starts again.
was_cut() {
  rm "$folder/cut" 2>/dev/null
}

run_plain() {
  while :; do
    # The shell stays, to reap orphans.
    contain /bin/sh -c ': >/run/lab-up; /usr/sbin/sshd -D -E /var/log/sshd.log & wait $!' || true
    was_cut || break
  done
  cat "$root/var/log/sshd.log"
}

run_systemd() {
  local group unit status=133
  for group in $(cgroups); do
    mkdir "$group"
    echo $$ >"$group/cgroup.procs"
  done
  for unit in apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer fstrim.timer e2scrub_all.timer \
    e2scrub_reap.service ssh.socket console-getty.service systemd-timesyncd.service; do
    ln -sf /dev/null "$root/etc/systemd/system/$unit"
  done
  echo 'f /run/lab-up' >"$root/etc/tmpfiles.d/lab.conf"
  tr -d - </proc/sys/kernel/random/uuid >"$root/etc/machine-id"
  mount -t tmpfs tmpfs /run
  # systemd-nspawn exits with 133 when the host asks to reboot.
  while [ "$status" = 133 ]; do
    status=0
    env -i PATH="$PATH" SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 systemd-nspawn --quiet --boot --directory "$root" \
      --machine "$name" --register=no --keep-unit --link-journal=no --console=read-only \
      --resolv-conf=off --timezone=off || status=$?
    while [ -e "$folder/stays-off" ]; do sleep 0.1; done
    ! was_cut || status=133
  done
}

enter() {
  echo "$name" >/proc/sys/kernel/hostname
  cd "$root"
  mount -t tmpfs -o mode=755 tmpfs run
  mount -t tmpfs -o mode=755 tmpfs dev
  mount -t proc proc proc
  local path
  for path in proc/sys proc/sysrq-trigger; do
    [ ! -e $path ] || mount --bind -o ro $path $path
  done
  mount -t sysfs -o ro sysfs sys || mount --bind -o ro /sys sys
  cp -a /dev/{null,zero,full,random,urandom,tty} dev/
  mkdir dev/pts run/sshd run/old
  mkdir -m 1777 dev/shm run/lock
  mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
  ln -s pts/ptmx /proc/self/fd dev/
  ln -s fd/0 dev/stdin
  ln -s fd/1 dev/stdout
  ln -s fd/2 dev/stderr
  pivot_root . run/old
  cd /
  hash -r
  umount -l /run/old
  exec env -i PATH="$PATH" HOME=/root setpriv \
    --bounding-set=-sys_admin,-sys_module,-sys_time,-sys_boot,-sys_rawio,-net_admin,-mknod "$@"
}

"$stage" "$@"
