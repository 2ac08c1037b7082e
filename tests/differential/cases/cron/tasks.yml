- name: Add a job
  cron: {name: backup, minute: 0, hour: "2,14", weekday: 1-5, job: "tar cf /tmp/a 'my files' > /dev/null"}

- name: Change a job, with a backup
  cron: {name: edited, dom: 1, month: "*/2", job: after, disabled: true, backup: true}
  # varies: backup_file

- name: Adopt a job without a name
  cron: {name: adopted, minute: 0, hour: 5, job: nameless}

- name: Remove a job
  cron: {name: stale, state: absent}

- name: Add a variable
  cron: {name: MAILTO, env: true, value: ops@lab.test, insertafter: SHELL}

- name: A job for another user
  cron: {name: greet, user: ada, special_time: reboot, job: echo hello}

- name: A job in a file
  cron: {name: rotate, cron_file: rotate, user: ada, hour: 3, job: rotate --all}

- name: Remove a file's last job
  cron: {name: last, cron_file: emptied, state: absent}
  # ignore: state (Ansible reports it only here)

- name: Two kinds of time
  cron: {name: both, special_time: daily, hour: 1, job: "true"}

- name: Start and enable an init script
  service: {name: classic, state: started, enabled: true, use: service}

- name: Reload an init script
  service: {name: classic, state: reloaded, use: service, arguments: now}
