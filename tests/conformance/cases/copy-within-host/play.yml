- hosts: localhost
  gather_facts: false
  tasks:
    - shell: |
        mkdir -p from/.git from/fresh/.git to shared
        echo new | tee from/.git/HEAD from/fresh/.git/HEAD from/alike from/linked from/program
        ln -s alike from/link; ln -s nowhere from/broken; ln -s ../alike from/fresh/link
        echo old > to/alike; touch -r from/alike to/alike
        echo older > to/linked; ln to/linked second-name
        echo older > to/program; ln -s nowhere shared/was-link
        python3 attributes.py set
    - copy: {src: from/, dest: ./to, remote_src: true}
    # Ansible makes this folder, and reports no change.
    - {copy: {src: from/., dest: to/unforced/, remote_src: true, force: false}, changed_when: false}
    - copy: {src: from/program, dest: ./program, remote_src: true}
    - copy: {src: from/alike, dest: shared/, remote_src: true}
    - copy: {src: from/fresh, dest: shared/, remote_src: true}
    - copy: {content: x, dest: shared/was-link, mode: u+x}
    - {shell: find to ! -type d | LC_ALL=C sort; cat to/alike second-name; python3 attributes.py get, register: seen}
    - {name: "Seen {{ seen.stdout_lines }}", debug: }
