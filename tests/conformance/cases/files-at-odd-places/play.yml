# Links as destination and source, a stray byte late in a file that is searched, and a validated setuid file.
- hosts: localhost
  gather_facts: false
  vars:
    o: '{{ playbook_dir }}/out'
  tasks:
    - command: sh setup.sh
      args: {chdir: '{{ playbook_dir }}'}
    - assemble: {src: parts, dest: '{{ o }}/broken', remote_src: false, force: false}
      register: assembled
    - copy: {src: link, dest: '{{ o }}/copied', local_follow: false}
      register: copied
      ignore_errors: true
    - copy: {src: link/, dest: '{{ o }}/within', local_follow: false}
    - find: {paths: '{{ o }}/search', contains: '#!'}
      register: early
    - find: {paths: '{{ o }}/search', contains: '3000'}
      register: late
    - copy: {src: '{{ o }}/setuid', dest: '{{ o }}/old', remote_src: true, group: root, validate: 'true %s'}
    - stat: {path: '{{ o }}/old'}
      register: validated
    - file: {path: '{{ o }}/hard', src: ''}
      register: linked
      ignore_errors: true
    - assert:
        that:
          - assembled is changed and (o ~ '/broken') is not link
          - copied is failed and (o ~ '/copied') is not exists
          - (o ~ '/within/inner') is file
          - early.matched == 1 and early.skipped_paths == {}
          - late.matched == 0 and late.skipped_paths | length == 1
          - validated.stat.mode == '0755'
          - linked is failed
