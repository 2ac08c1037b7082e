# shellcheck shell=sh
set -e
useradd app
cd /srv
mkdir -p flat nested/nested source/sub twin search/inner stripped implied /opt/top/inner
echo old | tee program edited relative behind-one behind-nested behind-edit behind-copy secret twin/extra >/dev/null
chmod 6755 program edited relative
chmod 600 behind-copy secret
chmod 700 nested/nested
chown app secret
ln -s ../behind-one flat/one
ln -s ../../behind-nested nested/nested/one
ln -s behind-edit edit-link
ln -s behind-copy copy-link
ln -s not-made dangling
ln -s not-written dangling-dest
echo new | tee source/file source/sub/file search/a search/inner/b >/dev/null
chmod 640 source/file
printf 'n\303\251 x\nn\303\251\rb\n' >bytes
echo x >/opt/top/inner/file
tar -C /opt -czf /opt/top.tgz top
tar -C /opt -czf /opt/implied.tgz top/inner/file
