- hosts: localhost
  gather_facts: false
  tasks:
    - shell: |
        mkdir links; ln -s nowhere links/broken; ln -s circle circle
        mkdir from to; echo new > from/f; echo older > to/f; ln -s f from/link; ln -s f to/link
        printf 'caf\351\n' > latin; printf '[s]\na=1\n' | tee plain 'two words'
    - ignore_errors: true
      block:
        - {name: Links alone get no folder, copy: {src: links/, dest: ./new}}
        - {name: A circle is not followed, copy: {content: x, dest: ./circle, follow: true}}
        - {name: A broken link is not followed, copy: {src: links, dest: ./new, remote_src: true, local_follow: true}}
        - {name: A link is not made twice, copy: {src: from/, dest: ./to, remote_src: true, local_follow: false}}
        - name: The source's path is split
          copy: {src: two words, dest: ./valid, remote_src: true, validate: test -s %s}
        - {name: A broken link has no times, file: {path: links, recurse: true, access_time: now}}
        - {name: Nested folders get no times, file: {path: a/b, state: directory, access_time: now}}
        - {name: A state is not null, file: {path: plain, state: null}}
        - {name: Text is no map, get_url: {url: "file://{{ playbook_dir }}/plain", dest: ./got, headers: ""}}
        - {name: No line follows, blockinfile: {path: plain, block: x, insertafter: '(?m)^a=1\n'}}
        - {name: No text is searched, blockinfile: {path: missing, block: x, create: true, insertafter: (?m)^a}}
        - {name: An INI file is UTF-8, community.general.ini_file: {path: latin, option: a, value: b}}
        - {name: A value needs an option, community.general.ini_file: {path: plain, section: s, value: b}}
