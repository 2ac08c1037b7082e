# shellcheck shell=sh
set -e
export GIT_AUTHOR_DATE=2020-01-01T00:00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00:00Z
git config --global user.name Lab
git config --global user.email lab@lab.test
git config --global protocol.file.allow always
commit() {
  echo "$1" >version
  git add .
  git commit -qm "$1"
}
git init -qb main /opt/library
cd /opt/library
commit library
git init -qb main /opt/origin
cd /opt/origin
commit one
git tag -am one v1
git clone -q /opt/origin /srv/behind
git clone -q /opt/origin /srv/modified
git clone -q /opt/origin /srv/frozen
echo edited >/srv/modified/version
commit two
git checkout -qb dev
git submodule -q add /opt/library library
commit three
git checkout -qf main
gpg --quiet --batch --passphrase '' --quick-generate-key 'Lab <lab@lab.test>' ed25519
git init -qb main /opt/signed
git -C /opt/signed commit --allow-empty -q -S -m signed
git -C /opt/signed tag light
for name in current retagged parted; do git clone -q file:///opt/origin /srv/$name; done
git -C /srv/current tag -d v1
git -C /srv/retagged tag -f v1 HEAD
