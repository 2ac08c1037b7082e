- hosts: all
  gather_facts: false
  tasks:
    - name: Folder
      file: {path: "{{ base }}/{{ item }}", state: directory, mode: "0750"}
      loop: "{{ names }}"
    - name: File
      copy: {dest: "{{ base }}/{{ item }}/{{ item }}", content: "{{ item }}", mode: "0640", validate: test -s %s}
      loop: "{{ names }}"
    - name: Edited file, with a backup
      lineinfile: {path: "{{ base }}/{{ item }}/{{ item }}", line: added, backup: true}
      loop: "{{ names }}"
    - name: Link
      file: {path: "{{ base }}/{{ item }}/link", src: "{{ item }}", state: link}
      loop: "{{ names }}"
    - name: Copy within the host
      copy: {src: "{{ base }}/{{ item }}/{{ item }}", dest: "{{ base }}/copies/", remote_src: true}
      loop: "{{ names }}"
    - name: Read through the link
      slurp: {src: "{{ base }}/{{ item }}/link"}
      loop: "{{ names }}"
      register: read
    - name: Describe the link
      stat: {path: "{{ base }}/{{ item }}/link"}
      loop: "{{ names }}"
      register: links
    - name: Fetch
      fetch: {src: "{{ base }}/copies/{{ item }}", dest: fetched/, flat: true}
      loop: "{{ names }}"
    - name: List
      find: {paths: "{{ base }}/copies"}
      register: listed
    - name: Arguments, input, environment and folder
      command:
        argv: [sh, -c, 'printf "%s|" "$1" "$VALUE" "$(cat)" "${PWD##*/}"', sh, "{{ item }}"]
        stdin: "{{ item }}"
        chdir: "{{ base }}/{{ item }}"
        expand_argument_vars: false
      environment: {VALUE: "{{ item }}"}
      loop: "{{ names }}"
      register: echoed
    - name: Quoted for a shell
      shell: printf %s {{ item | quote }}
      loop: "{{ names }}"
      register: quoted
    - name: Remove
      file: {path: "{{ base }}/{{ item }}", state: absent}
      loop: "{{ names }}"
    - name: What is left
      find: {paths: "{{ base }}", file_type: any, hidden: true}
      register: left
    - name: Every name stayed as it was
      assert:
        that:
          - read.results[index].content | b64decode == item ~ '\nadded\n'
          - links.results[index].stat.lnk_target == item
          - base ~ '/copies/' ~ item in listed.files | map(attribute='path')
          - echoed.results[index].stdout == (item ~ '|') * 4
          - quoted.results[index].stdout == item
          - listed.matched == names | length and left.matched == 1
      loop: "{{ names }}"
      loop_control: {index_var: index}
