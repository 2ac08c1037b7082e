# shellcheck shell=sh
crontab -l
crontab -u ada -l 2>&1
tree /etc/cron.d /srv /etc/rc2.d/*classic
