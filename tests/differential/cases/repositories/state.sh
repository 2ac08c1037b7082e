# shellcheck shell=sh
tree /etc/apt/sources.list.d /etc/apt/keyrings
apt-cache pkgnames lab- | LC_ALL=C sort
for keyring in /srv/added.gpg /srv/emptied.gpg; do
  gpg --show-keys --with-colons $keyring 2>/dev/null | grep ^pub | cut -d : -f 5
done
debconf-show lab | LC_ALL=C sort
