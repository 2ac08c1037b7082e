# The tasks of remote.yml that only read. They need a host on which that has run.
- name: Look at a prepared host
  hosts: lab
  vars:
    base: /srv/bench
  tasks:
    - name: Look at files
      ansible.builtin.stat:
        path: "{{ base }}/{{ item }}"
      loop: [etc/app.conf, data/data.txt, missing]
      register: files
    - name: Ask programs
      ansible.builtin.command: "{{ item }}"
      loop: [uname -r, id -u, "cat {{ base }}/etc/motd", "{{ base }}/bin/run.sh"]
      register: programs
      changed_when: false
    - name: Ask the shell
      ansible.builtin.shell: "{{ item }}"
      loop: ["grep node {{ base }}/etc/hosts | wc -l", "sort -n {{ base }}/data/data.txt | tail -n 1"]
      register: pipes
      changed_when: false
    - name: Verify
      ansible.builtin.assert:
        that:
          - ansible_facts.system == 'Linux'
          - files.results | map(attribute='stat.exists') | list == [true, true, false]
          - programs.results[3].stdout == 'running'
          - pipes.results | map(attribute='stdout') | list == ['20', '12000']
        quiet: true
