#!/bin/bash
# Runs on each live boot. Mounts the machine's labelled partition at /persist, after making it if there
# is none, and puts what must outlast a reboot there.
#
# Usage: persist [DISK]
#
# DISK may be wiped. Without it, the partition goes on the smallest disk, and only if that is blank.
set -euo pipefail
export LC_ALL=C
named_disk=${1:-}

label=rplay-persist
# The partition's name until it has a file system. So a first boot that was cut off can be finished,
# and a damaged file system is never taken for a missing one.
unfinished=$label-new
least_bytes=$((1 << 30))
kept_folders=(/etc/kubernetes /var/lib/etcd /var/lib/kubelet/pki)

die() {
  echo "persist: $*" >&2
  exit 1
}

# Reads the disks themselves, since udev may not have seen a new partition yet.
partitions_named() {
  local devices device type
  devices=$(lsblk --list --noheadings --paths --output NAME,TYPE) || die "cannot list the disks"
  while read -r device type; do
    if [ "$type" = part ] && [ "$(blkid --probe -o value -s PART_ENTRY_NAME "$device")" = "$1" ]; then
      echo "$device"
    fi
  done <<<"$devices"
}

smallest_disk() {
  lsblk --nodeps --bytes --noheadings --paths --output SIZE,NAME,TYPE,RM,RO | sort -k1,1n -k2,2 |
    while read -r size device type removable read_only; do
      if [ "$type $removable $read_only" = "disk 0 0" ] && [ "$size" -ge "$least_bytes" ] && [[ $device != /dev/zram* ]]; then
        echo "$device"
      fi
    done | sed -n 1p
}

# Some data, such as a plainly encrypted disk, has no signature. A read error counts as data too.
is_blank() {
  local signatures size mebibyte=$((1 << 20))
  signatures=$(wipefs --noheadings "$1") && size=$(blockdev --getsize64 "$1") && [ -z "$signatures" ] &&
    cmp -s -n $((16 * mebibyte)) "$1" /dev/zero &&
    cmp -s -n "$mebibyte" -i $((size - mebibyte)):0 "$1" /dev/zero
}

create_partition() {
  local disk
  if [ -n "$named_disk" ]; then
    disk=$(realpath -e "$named_disk") || die "there is no disk $named_disk"
    [ "$(lsblk --nodeps --noheadings --output TYPE "$disk")" = disk ] || die "$named_disk is not a whole disk"
  else
    disk=$(smallest_disk)
    [ -n "$disk" ] || die "there is no fixed disk of 1 GiB or more. Name one as flatcar_persist_disk."
    is_blank "$disk" ||
      die "$disk, the smallest disk, holds other data and was left alone. Name a disk to wipe as flatcar_persist_disk."
  fi
  echo "persist: creating $label on $disk"
  # This refuses a disk that is in use.
  wipefs --all --quiet "$disk"
  printf 'label: gpt\nname=%s\n' "$unfinished" | sfdisk --quiet --lock --wipe always --wipe-partitions always "$disk"
  partx --update "$disk"
  udevadm settle
}

finish_partition() {
  local partition=$1 disk number
  disk=$(lsblk --nodeps --noheadings --paths --output PKNAME "$partition")
  number=$(blkid --probe -o value -s PART_ENTRY_NUMBER "$partition")
  mkfs.ext4 -q -F -L "$label" "$partition"
  sfdisk --quiet --lock --no-reread --no-tell-kernel --part-label "$disk" "$number" "$label"
  udevadm settle
}

mount_partition() {
  local partition
  partition=$(partitions_named "$label")
  if [ -z "$partition" ]; then
    partition=$(partitions_named "$unfinished")
    if [ -z "$partition" ]; then
      create_partition
      partition=$(partitions_named "$unfinished")
    fi
    [ -b "$partition" ] || die "expected one new partition, and found: ${partition:-none}"
    finish_partition "$partition"
  fi
  [ -b "$partition" ] || die "several partitions are named $label: ${partition//$'\n'/ }. Wipe all but this machine's."
  # 1 means that it was repaired.
  e2fsck -p "$partition" || [ $? = 1 ] || die "$partition is damaged, and was left as it is. Repair it with e2fsck."
  mkdir -p /persist
  mount -t ext4 "$partition" /persist
}

mountpoint -q /persist || mount_partition

mkdir -p /persist/etc/ssh /etc/ssh
# This makes only the keys that are missing.
ssh-keygen -A -f /persist
cp -p /persist/etc/ssh/ssh_host_* /etc/ssh/

for folder in "${kept_folders[@]}"; do
  mkdir -p "/persist$folder" "$folder"
  mountpoint -q "$folder" || mount --bind "/persist$folder" "$folder"
done
chmod 700 /var/lib/etcd
sync --file-system /persist
