#!/bin/bash
# One live boot: runs SCRIPT in a root that is thrown away afterwards, with the images as its only disks.
# They appear there as /disks/NAME. Run it as root, under `unshare --mount --pid --net --fork`.
#
# Usage: boot.sh FILES SCRIPT IMAGE...
set -euo pipefail
files=$1 script=$2
shift 2

mkdir -p memory
mount -t tmpfs tmpfs memory
mkdir memory/{upper,work,root}
root=$PWD/memory/root
mount -t overlay overlay -o "lowerdir=/,upperdir=$PWD/memory/upper,workdir=$PWD/memory/work" "$root"
for folder in etc/ssh var/lib opt disks tools; do
  mkdir -p "$root/$folder"
  mount -t tmpfs tmpfs "$root/$folder"
done
rm -rf "${root:?}"/{etc/hostname,etc/kubernetes,persist}
cp -R "$files/." "$root"
mount -t proc proc "$root/proc"
mount --bind -o ro /sys "$root/sys"
# Only the kernel's own /dev gets the nodes of new partitions, and a container does not have it.
mount -t devtmpfs devtmpfs "$root/dev"
mount --bind "$root/dev" /dev

disks=()
for image; do
  disk=$(losetup --find --show --partscan "$image")
  # Detached while it is held open, a loop device goes away with its last user.
  exec {_}<"$disk"
  losetup --detach "$disk"
  # A kernel may have been built without partition tables.
  partx --update "$disk" 2>/dev/null || true
  ln -s "$disk" "$root/disks/${image##*/}"
  disks+=("$disk")
done
# Whatever the script does, it cannot open this machine's own disks.
for device in /dev/*; do
  [ ! -b "$device" ] || [[ " ${disks[*]} " == *" ${device%p[0-9]} "* || " ${disks[*]} " == *" $device "* ]] ||
    mount --bind /dev/null "$root$device"
done

cat >"$root/tools/lsblk" <<END
#!/bin/bash
set -o pipefail
[[ \$* == */dev/* ]] || set -- "\$@" ${disks[*]}
/usr/bin/lsblk "\$@" | sed -E 's/(^| )loop( |\$)/\1disk\2/'
END
printf '#!/bin/sh\necho "flatcar-install $*"\n' >"$root/tools/flatcar-install"
printf '#!/bin/sh\n' >"$root/tools/udevadm"
chmod +x "$root"/tools/*
mkdir "$root/tools/conda"
mount --bind -o ro "$CONDA" "$root/tools/conda"

PATH=/tools:$PATH:/tools/conda/bin TMPDIR=/tmp chroot "$root" bash -euc "$script"
