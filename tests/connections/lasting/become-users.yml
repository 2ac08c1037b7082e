# Nothing of a task that ran as another user is left to get in the way of the next.
- hosts: all
  gather_facts: false
  tasks:
    - group: {name: web}
    - user: {name: "{{ item }}"}
      loop: [leaving, moving, homeless, joining, renamed]
    - {command: id, become: true, become_user: leaving}
    - user: {name: leaving, state: absent, remove: true}
    - {command: id, become: true, become_user: moving}
    - user: {name: moving, home: /srv/moving, move_home: true}
    - {command: id, become: true, become_user: homeless}
    - file: {path: /home/homeless, state: absent}
    - file: {path: /home/homeless, state: directory, owner: homeless}
    - {copy: {content: a, dest: /home/homeless/f}, become: true, become_user: homeless}
    - {command: id, become: true, become_user: joining}
    - user: {name: joining, groups: web, append: true}
    - {shell: id -Gn | grep -w web, become: true, become_user: joining}
    - {command: id, become: true, become_user: renamed, become_method: su}
    - raw: usermod -l other renamed
