# shellcheck shell=sh
set -e
useradd app
cd /srv
mkdir -p old/inner deep/sub empty real
echo data | tee plain old/inner/leaf deep/sub/leaf in-the-way linked outside >/dev/null
chmod 4755 plain
ln -s ../outside deep/link
ln -s real alias
ln -s plain retargeted
touch /dev/shm/flagged
