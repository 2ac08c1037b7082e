# shellcheck shell=sh
for suite in stable testing extra; do
  lab-apt add /srv/repo $suite main lab-$suite 1.0
  lab-apt publish /srv/repo $suite
done
lab-apt key /etc/apt/trusted.gpg.d/lab.asc
cd /etc/apt/sources.list.d || exit
printf '# kept\n# deb file:/srv/repo testing main\n' >disabled.list
echo 'deb file:/srv/repo extra main' >leaving.list
printf 'Enabled: no\nTypes: deb\n' >old-one.sources
mkdir -p /etc/apt/keyrings
echo key >/etc/apt/keyrings/old-one.asc
printf -- '-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nAAAA\n-----END PGP PUBLIC KEY BLOCK-----\n' >/srv/key

# Keys with fingerprints that never change.
cp /usr/share/keyrings/debian-archive-bookworm-stable.gpg /srv/stable.gpg
cp /usr/share/keyrings/debian-archive-bookworm-automatic.gpg /srv/emptied.gpg
cp /srv/emptied.gpg /srv/kept.gpg
printf 'lab lab/%s\n' 'colours multiselect red, blue' 'name string before' | debconf-set-selections
