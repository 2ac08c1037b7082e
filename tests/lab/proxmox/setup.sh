#!/bin/sh
# Gives a lab host the layout of a fresh Proxmox VE install.
#
# Usage: setup.sh 8|9 NUMBER
#
# /srv/lab is shared by the lab's hosts. It holds the apt repositories, the simulators' state, and each
# node's /etc/pve.
set -eu
release=$1 number=$2 node=$(cat /etc/hostname) lab=/srv/lab
if [ "$release" = 8 ]; then
  codename=bookworm ceph=ceph-quincy kernel=6.8.12 space='' keyring=/etc/apt/trusted.gpg.d/proxmox-release-bookworm.gpg
else
  codename=trixie ceph=ceph-squid kernel=6.14.8 space=' ' keyring=/usr/share/keyrings/proxmox-archive-keyring.gpg
fi

# toolkit REPOSITORY VERSION
toolkit() {
  tree=$(mktemp -d)
  mkdir -p "$tree/usr/share/javascript/proxmox-widget-toolkit"
  cat >"$tree/usr/share/javascript/proxmox-widget-toolkit/proxmoxlib.js" <<EOF
// v$2
Ext.define('Proxmox.Utils', {
    checked_command: function$space(orig_cmd) {
        askForSubscription(orig_cmd);
    },
});
EOF
  TREE=$tree lab-apt add "$1" $codename pve-no-subscription proxmox-widget-toolkit "$2"
}

# kernel_package REPOSITORY BUILD
kernel_package() {
  tree=$(mktemp -d)
  mkdir "$tree/boot"
  : >"$tree/boot/vmlinuz-$kernel-$2-pve"
  TREE=$tree lab-apt add "$1" $codename pve-no-subscription "proxmox-kernel-$kernel-$2-pve" "$2"
  lab-apt add "$1" $codename pve-no-subscription proxmox-default-kernel "$2" "Depends: proxmox-kernel-$kernel-$2-pve"
}

# Build 10 follows build 9, though not in alphabetical order.
build_repositories() {
  toolkit $lab/installer 1.0
  kernel_package $lab/installer 9
  toolkit $lab/debian/pve 1.1
  kernel_package $lab/debian/pve 10
  lab-apt add $lab/debian/$ceph $codename no-subscription ceph-common 1.0
  lab-apt add $lab/debian/ceph-tentacle $codename no-subscription ceph-common 2.0
  lab-apt publish $lab/debian/ceph-tentacle $codename
  lab-apt publish $lab/debian/pve $codename
  lab-apt publish $lab/debian/$ceph $codename
  lab-apt key $lab/archive.gpg
}
(
  flock 9
  [ -e $lab/archive.gpg ] || build_repositories
) 9>$lab/setup.lock

cp $lab/archive.gpg $keyring
printf 'force-unsafe-io\nno-triggers\n' >/etc/dpkg/dpkg.cfg.d/lab
dpkg -i $lab/installer/pool/$codename/*/*.deb >/dev/null
sed -i --follow-symlinks "s/^VERSION_CODENAME=.*/VERSION_CODENAME=$codename/" /etc/os-release

# The host has no name service, so an enabled enterprise entry fails an update, as its 401 does on a real one.
echo 'APT::Update::Error-Mode "any"; Acquire::Retries "0"; APT::Sandbox::User "root";' >/etc/apt/apt.conf.d/00-lab
# enterprise FILE REPOSITORY COMPONENT
enterprise() {
  url=https://enterprise.proxmox.com/debian/$2
  if [ "$release" = 8 ]; then
    echo "deb $url $codename $3" >"/etc/apt/sources.list.d/$1.list"
  else
    printf '%s\n' 'Types: deb' "URIs: $url" "Suites: $codename" "Components: $3" "Signed-By: $keyring" '' \
      >"/etc/apt/sources.list.d/$1.sources"
  fi
}
enterprise pve-enterprise pve pve-enterprise
enterprise ceph $ceph enterprise

mkdir -p "$lab/pmxcfs/$node/priv" /root/.ssh
chmod 700 /root/.ssh
ln -s "$lab/pmxcfs/$node" /etc/pve
cp $lab/authority.pem /etc/pve/pve-root-ca.pem
# A real install has an RSA key here. This kind is quicker to make.
ssh-keygen -q -t ed25519 -N '' -C "root@$node" -f /root/.ssh/id_rsa
install -m 600 /root/.ssh/id_rsa.pub /etc/pve/priv/authorized_keys
ln -s /etc/pve/priv/authorized_keys /root/.ssh/authorized_keys
cp /etc/lab/host_key.pub /etc/ssh/ssh_host_ed25519_key.pub
# From now on, only the keys in /etc/pve log in.
: >/etc/lab/authorized_keys
[ ! -e $lab/operator.pub ] || cat $lab/operator.pub >>/etc/pve/priv/authorized_keys
[ ! -e $lab/password ] || echo "root:$(cat $lab/password)" | chpasswd -c SHA512

for program in pvecm pvesh pvesm ha-manager ceph pve-lab; do
  ln -s /opt/pve-lab/commands.py /usr/bin/$program
done
cat >/usr/local/bin/uname <<'EOF'
#!/bin/sh
[ "$*" = -r ] && exec cat /var/lib/running-kernel
exec /usr/bin/uname "$@"
EOF
chmod 755 /usr/local/bin/uname
cat >/etc/systemd/system/pve-lab.service <<'EOF'
[Unit]
Before=ssh.service
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/bin/pve-lab boot
ExecStop=/usr/bin/pve-lab halt
EOF
ln -s ../pve-lab.service /etc/systemd/system/multi-user.target.wants/
pve-lab install "$number"
