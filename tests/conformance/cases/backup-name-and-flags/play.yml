- hosts: localhost
  gather_facts: false
  tasks:
    - shell: echo old > kept; echo new > source; chattr +d kept; chmod 4755 kept; chgrp 2 .; chmod g+s .
    - {copy: {src: source, dest: kept, remote_src: true, backup: true}, register: copied}
    - {command: "lsattr {{ copied.backup_file }}", register: flags}
    - {stat: {path: "{{ copied.backup_file }}"}, register: backup}
    - {name: "Seen {{ copied.backup_file[:7] }} {{ 'd' in flags.stdout.split()[0] }} {{ backup.stat.mode }}", debug: }
