# shellcheck shell=sh
set -e
useradd app
cd /srv
mkdir -p folder source/sub parts
echo old | tee owned kept checked behind-followed behind-replaced >/dev/null
chown app:app owned
chmod 640 owned
ln -s behind-followed followed
ln -s behind-replaced replaced
echo remote >source/sub/file
chmod 750 source/sub source/sub/file
ln -s sub/file source/link
printf 'a' >parts/1.conf
echo b >parts/2.conf
echo c | tee parts/3.off parts/.4.conf >/dev/null
