#!/bin/sh
# Builds signed apt repositories on a lab host, where it is installed as `lab-apt`.
#
#   lab-apt key FILE
#       Writes the public key: armoured if FILE ends in .asc, otherwise binary.
#   lab-apt add REPOSITORY SUITE COMPONENT NAME VERSION [FIELD...]
#       Builds a package with /usr/share/NAME/version, further control fields such as
#       "Depends: x", and the files (DEBIAN/postinst too) of the folder that $TREE names.
#   lab-apt publish REPOSITORY SUITE
#       Indexes and signs the suite's packages, for `deb file:REPOSITORY SUITE COMPONENT`.
set -eu
umask 022
export GNUPGHOME=/var/lib/lab-apt

sign() {
  if [ ! -d "$GNUPGHOME" ]; then
    mkdir -m 700 "$GNUPGHOME"
    gpg -q --batch --passphrase '' --quick-generate-key 'Lab archive <archive@lab.test>' ed25519 sign never
  fi
  gpg -q --batch --yes "$@"
  gpgconf --kill gpg-agent
}

key() {
  mkdir -p "${1%/*}"
  case $1 in
    *.asc) sign --armor --output "$1" --export ;;
    *) sign --output "$1" --export ;;
  esac
}

add() {
  pool=$1/pool/$2/$3 name=$4 version=$5
  shift 5
  tree=$(mktemp -d)
  [ -z "${TREE:-}" ] || cp -a "$TREE/." "$tree"
  mkdir -p "$pool" "$tree/DEBIAN" "$tree/usr/share/$name"
  chmod 755 "$tree"
  echo "$version" >"$tree/usr/share/$name/version"
  printf '%s\n' "Package: $name" "Version: $version" 'Architecture: all' 'Section: misc' \
    'Maintainer: Lab <archive@lab.test>' "$@" 'Description: a lab package' >"$tree/DEBIAN/control"
  dpkg-deb --root-owner-group -Znone --build "$tree" "$pool/${name}_${version#*:}_all.deb" >/dev/null
  rm -r "$tree"
}

checksum() {
  sha256sum "$1" | cut -d ' ' -f 1
}

publish() {
  cd "$1"
  suite=$2 architecture=$(dpkg --print-architecture) components='' indexes=''
  for pool in "pool/$suite"/*; do
    index=${pool##*/}/binary-$architecture/Packages
    file=dists/$suite/$index
    mkdir -p "${file%/*}"
    for package in "$pool"/*.deb; do
      dpkg-deb --field "$package"
      printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' "$package" "$(wc -c <"$package")" "$(checksum "$package")"
    done >"$file"
    components="$components ${pool##*/}"
    indexes="$indexes
 $(checksum "$file") $(wc -c <"$file") $index"
  done
  printf '%s\n' 'Origin: Lab' "Suite: $suite" "Codename: $suite" "Date: $(date -Ru)" \
    "Architectures: $architecture" "Components:$components" "SHA256:$indexes" |
    sign --clearsign --output "dists/$suite/InRelease"
}

case ${1:-} in
  key | add | publish) "$@" ;;
  *) sed -n '2,10s/^# \{0,1\}//p' "$0" >&2 && exit 2 ;;
esac
