# ansible.cfg names sudo's user and folder, and a shell.
- hosts: all
  gather_facts: false
  become: true
  tasks:
    - {shell: 'echo "$(id -un) $PWD ${BASH_VERSION:+bash}"', register: by_settings}
    - {shell: 'echo "${SUDO_USER-}"', become_user: root, register: same_user}
    - assert: {that: [by_settings.stdout == 'daemon /srv bash', same_user.stdout == 'root']}
