- hosts: localhost
  gather_facts: false
  vars: {ansible_async_dir: "{{ playbook_dir }}/jobs"}
  tasks:
    - {command: touch made, async: 20, poll: 1, check_mode: true}
    - {file: {path: made, state: touch}, async: 20, poll: 0, check_mode: true, register: job}
    - {async_status: {jid: "{{ job.ansible_job_id }}"}, check_mode: true, register: ended, until: ended is finished, delay: 1, retries: 20}
    - {copy: {content: a, dest: made}, async: 20, poll: 1, ignore_errors: true}
    - {stat: {path: made}, register: made}
    - assert: {that: [not made.stat.exists, "job.ansible_job_id is match('j[0-9]+[.][0-9]+')"]}
