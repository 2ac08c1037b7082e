# shellcheck shell=sh
set -e
cd /srv
printf 'port 1\nname caf\351\nport 2\n# note\n#port 3\nuser x' >lines
printf 'a=1\nb=1\n[start]\nc=1\nd=1\n[end]\ne=1\n' | tee block replace >/dev/null
printf '# top\n[db]\nport=1\n;user = x\ntag = a\ntag = b\n\n[peer]\nid = 1\n[peer]\nid = 2\n[old]\nk = v\n' >ini
echo old >behind
ln -s behind link
