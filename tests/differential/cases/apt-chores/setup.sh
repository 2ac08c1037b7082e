# shellcheck shell=sh
add() { lab-apt add /srv/repo stable main "$@"; }
for name in orphan library rival; do add lab-$name 1.0; done
lab-apt add /srv/loose stable main lab-needy 1.0 'Depends: lab-library'
lab-apt add /srv/loose stable main lab-hostile 1.0 'Conflicts: lab-rival'
lab-apt publish /srv/repo stable
lab-apt key /etc/apt/trusted.gpg.d/lab.asc
echo 'deb file:/srv/repo stable main' >/etc/apt/sources.list
apt-get update -q
apt-get install -qy lab-orphan lab-rival
apt-mark auto lab-orphan
apt-get clean
cat >/usr/local/bin/aptitude <<'END'
#!/bin/sh
for verb; do :; done
echo "$verb" >>/srv/aptitude
echo 'Reading state information...'
echo '0 packages upgraded, 0 newly installed, 0 to remove and 0 not upgraded.'
END
chmod +x /usr/local/bin/aptitude
: >/srv/aptitude
