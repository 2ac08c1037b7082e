# /tmp is read-only and noexec.
- hosts: all
  gather_facts: false
  tasks:
    - script: where.sh
    - {script: where.sh, become: true, become_user: daemon}
    - {script: where.sh, vars: {ansible_remote_tmp: /srv/$USER/tmp}, register: chosen}
    - assert: {that: chosen.stdout.startswith('/srv/root/tmp/')}
    - unarchive: {src: archive.tar, dest: /srv}
    - {command: "true", async: 60, poll: 1}
    - {command: "true", async: 60, poll: 0, vars: {ansible_async_dir: ~/jobs}, register: job}
    - assert: {that: job.results_file.startswith('/root/jobs/')}
    - async_status: {jid: "{{ job.ansible_job_id }}"}
      vars: {ansible_async_dir: ~/jobs}
    - cron: {name: tidy, job: "true"}
    - {tempfile: {}, register: made}
    - assert: {that: made.path.startswith('/var/tmp/')}
