# Each task sees the host as a new login would.
- hosts: all
  gather_facts: false
  tasks:
    - shell: "useradd -m -s /bin/bash admin && echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin"

- hosts: all
  gather_facts: false
  vars: {ansible_user: admin}
  become: true
  tasks:
    - {command: id, become: false}
    - copy: {content: "Defaults env_file=/etc/environment\n", dest: /etc/sudoers.d/environment}
    - lineinfile: {path: /etc/environment, line: FOR_ALL=1, create: true}
    - command: printenv FOR_ALL
    - user: {name: root, groups: staff, append: true}
    - shell: id -Gn | grep -w staff
    - copy: {content: "export FOR_ADMIN=1\n", dest: /home/admin/.bashrc}
    - {command: printenv FOR_ADMIN, become: false}
    - shell: rm -r /home/admin && install -d -o admin /home/admin
    - copy: {content: a, dest: ./relative}
    - command: test -f /home/admin/relative
