# shellcheck shell=sh
for unit in fresh running retired hidden broken; do
  [ $unit = broken ] && start=/bin/false || start=/bin/true
  cat >/usr/lib/systemd/system/$unit.service <<UNIT
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=$start
ExecStartPost=/bin/sh -c 'echo start >>/srv/$unit'
ExecReload=/bin/sh -c 'echo reload >>/srv/$unit'
[Install]
WantedBy=multi-user.target
UNIT
done
systemctl daemon-reload
systemctl enable --now running retired
systemctl mask hidden
echo '127.0.1.2 renamed.lab.test renamed' >>/etc/hosts
