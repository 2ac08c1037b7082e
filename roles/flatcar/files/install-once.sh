#!/bin/bash
# Installs Flatcar, unless the disk already belongs to a node. A machine that tries the network first
# runs this on every boot.
#
# Usage: install-once DISK [ARGUMENTS OF flatcar-install]
set -euo pipefail
disk=$1
shift

table=$(sfdisk --dump "$disk" 2>/dev/null || true)
if grep -qE 'name="(USR-A|rplay-persist)"' <<<"$table"; then
  echo "$disk holds Flatcar or a /persist partition, so nothing was installed." >&2
  echo "Boot from the disk, or set enable_live. To erase it: wipefs --all $disk" >&2
  exit 1
fi
flatcar-install -d "$disk" "$@"
udevadm settle
