set -e
mkdir -p files/parts files/real out/search
echo part > files/parts/1
echo inner > files/real/inner
ln -s real files/link
ln -s nowhere out/broken
{ echo '#!/bin/sh'; seq 3000; printf '\351\n'; } > out/search/late
touch out/old
ln out/search/late out/hard
install -m 4755 -g 2 files/parts/1 out/setuid
