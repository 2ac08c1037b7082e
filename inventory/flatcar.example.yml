---
# Copy this to inventory/flatcar.yml, and replace the 192.0.2.x addresses.
flatcar:
  vars:
    # false installs Flatcar to flatcar_install_disk. true runs it from memory, with a /persist partition.
    enable_live: false
    flatcar_matchbox_url: http://192.0.2.2:8080
    flatcar_ssh_authorized_keys: [] # such as "{{ lookup('file', '~/.ssh/id_ed25519.pub') }}"
    ansible_user: core
    # A machine makes its host keys when it first boots.
    ansible_ssh_common_args: -o StrictHostKeyChecking=accept-new
  children:
    flatcar_controllers:
      hosts:
        node1:
          ansible_host: 192.0.2.31
          flatcar_mac: "52:54:00:00:00:31"
          flatcar_install_disk: /dev/sda
    flatcar_workers:
      hosts:
        node2:
          ansible_host: 192.0.2.32
          flatcar_mac: "52:54:00:00:00:32"
          flatcar_install_disk: /dev/sda
