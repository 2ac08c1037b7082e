# shellcheck shell=sh
for group in ops dev old renumbered; do groupadd $group; done
for user in edited locked leaving homeless; do useradd -m -G ops -p "\$6\$salt\$old" $user; done
rm -r /home/homeless
