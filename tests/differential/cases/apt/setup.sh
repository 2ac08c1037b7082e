# shellcheck shell=sh
add() { lab-apt add /srv/repo stable main "$@"; }
for name in pinned latest lowered upgraded held; do
  for version in 1.0 1.1 2.0; do add lab-$name $version; done
done
for name in library hint kept orphan glob-a glob-b generic; do add lab-$name 1.0; done
add lab-app 1.0 'Depends: lab-library' 'Recommends: lab-hint'
add lab-provider 1.0 'Provides: lab-virtual'
mkdir -p /tmp/tree/DEBIAN /tmp/tree/etc
echo setting >/tmp/tree/etc/lab-purged.conf
echo /etc/lab-purged.conf >/tmp/tree/DEBIAN/conffiles
TREE=/tmp/tree add lab-purged 1.0
rm -r /tmp/tree/etc /tmp/tree/DEBIAN/conffiles
printf '#!/bin/sh\n/usr/sbin/policy-rc.d\necho $? >/srv/policy\n' >/tmp/tree/DEBIAN/postinst
chmod +x /tmp/tree/DEBIAN/postinst
TREE=/tmp/tree add lab-daemon 1.0
add lab-removed 1.0
lab-apt add /srv/loose stable main lab-file 1.0
lab-apt add /srv/loose stable main lab-download 1.0
lab-apt publish /srv/repo stable
lab-apt key /etc/apt/trusted.gpg.d/lab.asc
echo 'deb file:/srv/repo stable main' >/etc/apt/sources.list
# As on Ubuntu, so that every update is seen to be one.
echo 'APT::Update::Post-Invoke-Success {"touch /var/lib/apt/periodic/update-success-stamp";};' >/etc/apt/apt.conf.d/15stamp
mkdir -p /var/lib/apt/periodic
printf '#!/bin/sh\nexit 0\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
apt-get update -q
apt-get install -qy lab-latest=1.0 lab-lowered lab-upgraded=1.0 lab-held=1.0 lab-kept lab-orphan lab-purged lab-removed
dpkg --remove lab-purged
apt-mark auto lab-kept lab-orphan
touch -d 2020-01-01 /var/lib/apt/periodic/update-success-stamp
