- name: Change a parameter and reload
  ansible.posix.sysctl: {name: vm.swappiness, value: 10}

- name: Set a boolean in a new file
  sysctl: {name: net.ipv4.ip_forward, value: true, sysctl_set: true, reload: false, sysctl_file: /etc/sysctl.d/lab.conf}

- name: Remove a parameter
  sysctl: {key: kernel.panic, state: absent}

- name: A parameter without a value
  sysctl: {name: vm.swappiness}

- name: Load a module
  community.general.modprobe: {name: lab_extra, params: size=2 mode=fast}

- name: A name that loads nothing
  modprobe: {name: lab_alias}

- name: A built-in module, also at boot
  modprobe: {name: lab_core, params: size=4, persistent: present}

- name: No longer at boot
  modprobe: {name: lab_old, state: absent, persistent: absent}

- name: A missing module
  modprobe: {name: missing}
  # only: msg

- name: Mount on a new folder with a space
  ansible.posix.mount: {path: /srv/new/my disk, src: tmpfs, fstype: tmpfs, opts: size=1m, state: mounted}

- name: Change the options of a mount
  mount: {path: /srv/new/my disk, src: tmpfs, fstype: tmpfs, opts: "size=1m,noexec", state: mounted}

- name: A bind mount
  mount: {name: /srv/bound, src: /srv/source, fstype: none, opts: bind, state: mounted}

- name: Only in fstab, and not at boot
  mount: {path: /srv/later, src: LABEL=later, fstype: ext4, passno: 2, boot: false, state: present}

- name: Drop one swap area
  mount: {path: none, src: /swap.one, fstype: swap, state: absent}

- name: Unmount and forget
  mount: {path: /srv/leaving, state: absent}

- name: Mount without fstab
  mount: {path: /srv/brief, src: brief, fstype: tmpfs, opts: nosuid, state: ephemeral}

- name: Remount
  mount: {path: /srv/brief, opts: ro, state: remounted}

- name: Unmount
  mount: {path: /srv/brief, state: unmounted}

- name: A mount that fails leaves nothing behind
  mount: {path: /srv/failed, src: /dev/missing, fstype: ext4, state: mounted}
