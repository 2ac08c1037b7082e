# shellcheck shell=sh
set -e
cd /srv
mkdir -p tree/sub/deeper tree/.hidden
echo error >tree/a.log
printf 'fine\nno error\n' | tee tree/b.txt tree/sub/c.log tree/sub/deeper/d.log tree/.hidden/e.log tree/.f.log >/dev/null
head -c 3000 /dev/zero >tree/big
touch -d 2001-01-01 tree/big
chmod 2750 tree/big
ln -s sub tree/link
printf '\377\000bytes' >binary
