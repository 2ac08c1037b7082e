# shellcheck shell=sh
set -e
mkdir /srv/folder
echo 'listening on 8080' >/srv/log
echo stale >/srv/verified
printf 'machine localhost login netrc password from-file\n' >/root/.netrc
chmod 600 /root/.netrc
