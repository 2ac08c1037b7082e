# shellcheck shell=sh
mkdir -p /etc/ansible/facts.d
cd /etc/ansible/facts.d || exit
echo '{"role": "storage", "disks": [1, 2]}' >json.fact
printf '[general]\nRack = 4\n# a comment\nrow: b\n' >ini.fact
printf '#!/bin/sh\necho \047{"ran": true}\047\n' >program.fact
chmod +x program.fact
printf 'alpha 7001/tcp\nalpha 7001/udp first\nbeta 7002/tcp\n' >/etc/services
