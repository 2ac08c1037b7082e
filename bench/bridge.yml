# 20 tasks that are not native, so each runs through the installed Ansible. A second run changes nothing.
- name: Modules from collections
  hosts: all
  gather_facts: false
  tasks:
    - name: Alternative for pager
      community.general.alternatives: {name: bench-pager, link: /usr/bin/bench-pager, path: /usr/bin/cat}
    - name: Alternative for editor
      community.general.alternatives: {name: bench-editor, link: /usr/bin/bench-editor, path: /usr/bin/sed}
    - name: Alternative for shell
      community.general.alternatives: {name: bench-shell, link: /usr/bin/bench-shell, path: /usr/bin/dash}
    - name: Alternative for finder
      community.general.alternatives: {name: bench-finder, link: /usr/bin/bench-finder, path: /usr/bin/find}
    - name: Alternative for sorter
      community.general.alternatives: {name: bench-sorter, link: /usr/bin/bench-sorter, path: /usr/bin/sort}
    - name: Limit on nofile
      community.general.pam_limits: {domain: bench, limit_type: soft, limit_item: nofile, value: "4096"}
    - name: Limit on nproc
      community.general.pam_limits: {domain: bench, limit_type: soft, limit_item: nproc, value: "2048"}
    - name: Limit on core
      community.general.pam_limits: {domain: bench, limit_type: soft, limit_item: core, value: "0"}
    - name: Limit on stack
      community.general.pam_limits: {domain: bench, limit_type: soft, limit_item: stack, value: "8192"}
    - name: Limit on memlock
      community.general.pam_limits: {domain: bench, limit_type: soft, limit_item: memlock, value: "64"}
    - name: Sudo rule for backup
      community.general.sudoers: {name: bench-backup, user: bench, commands: /usr/bin/tar}
    - name: Sudo rule for logs
      community.general.sudoers: {name: bench-logs, user: bench, commands: /usr/bin/tail}
    - name: Sudo rule for disk
      community.general.sudoers: {name: bench-disk, user: bench, commands: /usr/bin/df}
    - name: Sudo rule for processes
      community.general.sudoers: {name: bench-processes, user: bench, commands: /usr/bin/ps}
    - name: Sudo rule for uptime
      community.general.sudoers: {name: bench-uptime, user: bench, commands: /usr/bin/uptime}
    - name: Git setting for colour
      community.general.git_config: {name: bench.colour, value: "auto", scope: system}
    - name: Git setting for pager
      community.general.git_config: {name: bench.pager, value: "cat", scope: system}
    - name: Git setting for editor
      community.general.git_config: {name: bench.editor, value: "vi", scope: system}
    - name: Git setting for merge
      community.general.git_config: {name: bench.merge, value: "false", scope: system}
    - name: Git setting for prune
      community.general.git_config: {name: bench.prune, value: "true", scope: system}
