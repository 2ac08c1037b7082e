# shellcheck shell=sh
set -e
useradd app
mkdir -p /opt/app/sub /srv/plain /srv/stripped /srv/owned /srv/zip /srv/local
cd /opt
echo keep >app/keep
echo skip >app/skip
echo inner >'app/sub/é x'
chmod 755 app/keep
ln -s keep app/link
tar --sort=name -czf app.tgz app
tar --sort=name -cJf app.tar.xz app
echo 'not an archive' >text
