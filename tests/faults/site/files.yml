# Each task is named after the path that it alone manages.
- hosts: all
  gather_facts: false
  tasks:
    - name: /srv/app/private
      file: {path: /srv/app/private, state: directory, mode: "0700"}
    - name: /srv/app/private/token
      copy: {content: "{{ secret }}", dest: /srv/app/private/token, mode: "0600"}
    - name: /srv/app/app.conf
      template: {src: app.conf.j2, dest: /srv/app/app.conf, mode: "0640", owner: daemon}
      notify: /srv/app/reloaded
    - name: /srv/app/large
      copy: {src: large, dest: /srv/app/large}
    - name: /srv/app/checked.conf
      copy:
        content: "password {{ secret }}\n"
        dest: /srv/app/checked.conf
        mode: "0600"
        validate: /usr/local/bin/linger %s
    - name: /srv/app/settings
      lineinfile: {path: /srv/app/settings, regexp: ^colour=, line: colour=green}
    - name: /srv/app/current
      file: {path: /srv/app/current, src: large, state: link}
    - name: /srv/app/parts
      copy: {content: "part {{ item }}\n", dest: "/srv/app/parts/{{ item }}"}
      loop: [a, b, c]
    - name: /srv/app/copied
      copy: {src: /srv/app/large, remote_src: true, dest: /srv/app/copied}
    - name: /srv/app/obsolete
      file: {path: /srv/app/obsolete, state: absent}
    - name: /srv/app/scripted
      script: {cmd: install.sh, creates: /srv/app/scripted}
    - name: /srv/app/commanded
      shell:
        cmd: linger && read -r _ && ln -s large /srv/app/commanded
        stdin: "{{ secret }}"
        creates: /srv/app/commanded
    - name: /srv/app/shared/note
      copy: {content: "{{ secret }}", dest: /srv/app/shared/note, mode: "0600"}
      become: true
      become_user: daemon
    - name: /srv/app/last
      copy: {content: "last\n", dest: /srv/app/last}
  handlers:
    - name: /srv/app/reloaded
      copy: {content: "reloaded\n", dest: /srv/app/reloaded}
