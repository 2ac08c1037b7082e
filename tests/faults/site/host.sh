#!/bin/sh
# Runs on a host of the fault suite, with one of these functions as its argument.
set -eu

repository() {
  mkdir -p /tmp/tree/DEBIAN
  printf '#!/bin/sh\nsleep 0.05\n' | tee /tmp/tree/DEBIAN/preinst /tmp/tree/DEBIAN/prerm >/tmp/tree/DEBIAN/postinst
  chmod +x /tmp/tree/DEBIAN/*
  export TREE=/tmp/tree
  lab-apt add /srv/repo stable main library 1.0
  lab-apt add /srv/repo stable main tool 1.0 'Depends: library'
  lab-apt add /srv/repo stable main aged 2.0
  lab-apt add /srv/old stable main unwanted 1.0
  TREE='' lab-apt add /srv/old stable main aged 1.0
  lab-apt publish /srv/repo stable
  lab-apt key /etc/apt/trusted.gpg.d/lab.gpg
  echo 'deb file:/srv/repo stable main' >/etc/apt/sources.list
  rm -r /tmp/tree
}

reset_files() {
  rm -rf /srv/app /tmp/.rplay-job-* /run/lingering /run/held
  mkdir -p /srv/app/parts /srv/app/shared
  cd /srv/app
  chown daemon shared
  for name in app.conf large checked.conf obsolete parts/b; do echo "old $name" >$name; done
  printf 'size=2\ncolour=red\nshape=round\n' >settings
  ln -s obsolete current
}

reset_packages() {
  reset_files
  dpkg --purge tool library
  dpkg --install /srv/old/pool/stable/main/*.deb
  rm -f /var/lib/apt/lists/_*
}

"$1"
