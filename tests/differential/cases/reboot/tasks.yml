# varies: elapsed
- name: Reboot
  reboot: {test_command: test -e /run/marker, msg: Back soon}
- name: A reboot command that fails
  reboot: {reboot_command: /bin/false now}
  # ignore: start (undocumented)
- name: The host is there
  wait_for_connection: {timeout: 60}
