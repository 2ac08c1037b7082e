- hosts: all
  gather_facts: false
  vars: {ansible_python_interpreter: /opt/py/bin/python3}
  tasks:
    - raw: >-
        for v in old new; do mkdir -p /opt/py-$v/bin /opt/py-$v/lib; cp /usr/bin/python3.11 /opt/py-$v/bin/python3;
        cp -a /usr/lib/python3.11 /opt/py-$v/lib/; done; mkdir -p /opt/py/bin /srv/junk;
        ln -sf /opt/py-old/bin/python3 /opt/py/bin/python3
    - shell: ln -sf /opt/py-new/bin/python3 /opt/py/bin/python3; rm -rf /opt/py-old
    - file: {path: /srv/junk, state: absent}
    - copy: {content: a, dest: /srv/junk.txt}
    - {command: "false", args: {creates: /srv/*.txt}}
