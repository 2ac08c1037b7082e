# shellcheck shell=sh
one='ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB'
two='ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC'
three='ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMD'
useradd -m -k /dev/null ada
useradd -m -k /dev/null -d /srv/grace grace
cd /srv || exit
echo "$three from a file" >key.pub
for file in options exclusive removal target; do
  printf '# keys\n%s one\nno-pty %s two\n' "$one" "$two" >$file
done
ln -s target followed
printf '# hosts\nold.lab.test %s\nchanged.lab.test %s\ngone.lab.test,192.0.2.9 %s\n' "$one" "$one" "$two" >known_hosts
