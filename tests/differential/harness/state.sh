# shellcheck shell=sh
# Functions with which a case's state.sh describes its host.

# Each path below the given ones: type, mode, owner, links and content. Backups lose their unique part.
tree() {
  find "$@" -name .git -prune -o -print 2>/dev/null | LC_ALL=C sort | while IFS= read -r path; do
    if [ -f "$path" ] && [ ! -L "$path" ]; then
      find "$path" -printf '%p %M %u:%g links=%n size=%s\n' | sed -E 's/\.[0-9]+\.[0-9-]+@[0-9:]+~/.BACKUP~/'
      if [ "$(wc -c <"$path")" -le 2000 ]; then sed -n 's/^/    /; l 0' "$path"; else sha1sum <"$path"; fi
    else
      find "$path" -maxdepth 0 -printf '%p %M %u:%g %l\n'
    fi
  done
}

# The version and dpkg's state of each package that matches one of the given patterns.
packages() {
  dpkg-query --show --showformat='${Package} ${Version} ${Status}\n' "$@" 2>/dev/null || true
}

# Whether each of the given units is enabled and running.
units() {
  for unit; do
    echo "$unit $(systemctl is-enabled "$unit" 2>/dev/null) $(systemctl is-active "$unit")"
  done
}
