- hosts: localhost
  gather_facts: false
  tasks:
    - shell: echo old > kept; echo new > source; chattr +d kept
    - {copy: {src: source, dest: kept, remote_src: true, backup: true}, register: copied}
    - {command: "lsattr {{ copied.backup_file }}", register: flags}
    - {name: "Seen {{ copied.backup_file[:7] }} {{ 'd' in flags.stdout.split()[0] }}", debug: }
